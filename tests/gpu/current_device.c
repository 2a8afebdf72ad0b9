/* What the program's own calls find after a construct on each of two GPUs. */
#include "driver.h"

static int current(void) {
  int device = -1;
  CALL(DRIVER(cuCtxGetDevice, hipGetDevice), &device, 0, 0, 0);
  return device;
}

static void use(int device) {
  int value = 1;
#pragma omp target device(device) map(value)
  value += 1;
  EQUAL(value, 2);
}

int main(void) {
#ifdef FOR_HIP
  use(1);
  EQUAL(current(), 0);
  enter(1);
  use(0);
  EQUAL(current(), 1);
  CHECK(!omp_target_alloc((size_t)1 << 50, 0));
  EQUAL(DRIVER(, hipGetLastError)(0, 0, 0, 0), 0);
#else
  use(1);
  EQUAL(current(), 1);
  use(0);
  EQUAL(current(), 0);
#endif
  return finish();
}
