#include "three.h"
#include <openacc.h>

void add_with_openacc(long *cells) {
#pragma acc parallel loop copy(cells[0 : CELLS]) // OpenACC's kernel
  for (int i = 0; i < CELLS; i++) cells[i]++;
}

void add_on_openacc_queue(long *cells, int queue) {
#pragma acc enter data copyin(cells[0 : CELLS]) async(queue)
#pragma acc parallel loop present(cells[0 : CELLS]) async(queue) wait(queue + 1) // OpenACC's async kernel
  for (int i = 0; i < CELLS; i++) cells[i]++;
#pragma acc exit data copyout(cells[0 : CELLS]) async(queue)
#pragma acc wait(queue)
}

void restart_openacc(void) { acc_shutdown(acc_get_device_type()); }
