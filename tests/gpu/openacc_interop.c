/* OpenACC's queues are CUDA streams, which the program can borrow and lend. */
#include "driver.h"

enum { COUNT = 64 };
static char bytes[COUNT];

static void add(int queue) {
#pragma acc parallel loop present(bytes) async(queue)
  for (int i = 0; i < COUNT; i++) bytes[i] += 1;
}

int main(void) {
#pragma acc enter data copyin(bytes)
  EQUAL(*(int *)acc_get_current_cuda_device(), acc_get_device_num(acc_device_nvidia));
  enter((uintptr_t)acc_get_current_cuda_context());
  CHECK(!acc_get_cuda_stream(acc_async_sync));

  /* Only the stream orders the driver's work and the runtime's. */
  add(1);
  void *borrowed = acc_get_cuda_stream(1);
  fill(acc_deviceptr(bytes), 5, COUNT / 2, borrowed);
  add(1);
#pragma acc update self(bytes) async(1)
#pragma acc wait(1)
  EQUAL(bytes[0], 6), EQUAL(bytes[COUNT - 1], 2), CHECK(acc_get_cuda_stream(1) == borrowed);

  /* A wait covers work that the runtime knows nothing of. */
  fill(acc_deviceptr(bytes), 9, 1, borrowed);
#pragma acc wait(1)
#pragma acc update self(bytes)
  EQUAL(bytes[0], 9);

  /* So does polling. */
  for (int byte = 8; byte <= 10; byte++) {
    fill(acc_deviceptr(bytes), byte, 1, borrowed);
    while (!acc_async_test(1)) continue;
  }
#pragma acc update self(bytes)
  EQUAL(bytes[0], 10);

  void *lent = NULL;
  CALL(DRIVER(cuStreamCreate, ), &lent, 1, 0, 0);
  EQUAL(acc_set_cuda_stream(2, lent), 1), CHECK(acc_get_cuda_stream(2) == lent);
  fill(acc_deviceptr(bytes), 20, COUNT, lent);
  add(2);
  CALL(DRIVER(cuStreamSynchronize, ), lent, 0, 0, 0);
#pragma acc exit data copyout(bytes)
  EQUAL(bytes[COUNT - 1], 21);
  return finish();
}
