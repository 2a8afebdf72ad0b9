/* After acc_shutdown, a declared variable starts again from its initial value. */
#include "check.h"

int counter[1] = {7};
#pragma acc declare create(counter)

static int next(void) {
  int result[16];
#pragma acc parallel num_gangs(1) copyout(result)
  result[0] = counter[0]++;
  return result[0];
}

int main(void) {
  for (int round = 0; round < 3; round++) {
    EQUAL(next(), 7), EQUAL(next(), 8);
    acc_copyin(counter, sizeof counter);
    acc_shutdown(acc_device_nvidia);
  }
  return finish();
}
