/* The OpenACC half of pipeline.c, on two queues of another device. */
#include <openacc.h>

static double bias[16] = {1};

void refine(double *values, int count) {
  acc_set_device_num(1, acc_device_default);
#pragma acc data copy(values[0 : count]) copyin(bias) // refine
  {
#pragma acc parallel loop async(1)
    for (int i = 0; i < count; i++) values[i] += bias[0];
#pragma acc parallel loop wait(1) async(7)
    for (int i = 0; i < count; i++) values[i] += bias[0];
#pragma acc wait
  }
}
