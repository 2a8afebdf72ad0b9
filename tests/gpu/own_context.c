/* A context that the program has created stays current. gcc's code works in it, as on libgomp. */
#include "driver.h"

enum { COUNT = 16 };
static char bytes[COUNT];

static void *current(void) {
  void *context = NULL;
  CALL(DRIVER(cuCtxGetCurrent, ), &context, 0, 0, 0);
  return context;
}

static void *create(void) {
  void *context = NULL;
  CALL(DRIVER(cuCtxCreate_v2, ), &context, 0, 0, 0);
  return context;
}

static void add(void) {
#ifdef _OPENACC
#pragma acc serial copy(bytes)
#else
#pragma omp target map(bytes) thread_limit(1)
#endif
  bytes[0] += 1;
}

#ifndef __clang__
/* The default stream that the runtime follows is that context's. */
static void share_data(void) {
  char *data = bytes;
#ifdef _OPENACC
#pragma acc data copy(data[ : COUNT])
#pragma acc host_data use_device(data)
#else
#pragma omp target data map(data[ : COUNT]) use_device_ptr(data)
#endif
  fill(data, 9, COUNT, NULL);
  EQUAL(bytes[1], 9);
}
#endif

int main(int argc, char **argv) {
  CALL(DRIVER(cuInit, ), 0, 0, 0, 0);
  void *own = create();
  add();
  EQUAL(bytes[0], 1), CHECK(current() == own);
#ifndef __clang__
  share_data();
#endif

#ifdef _OPENACC
  CHECK(acc_get_current_cuda_context() == own);
  acc_shutdown(acc_device_nvidia);
  CALL(DRIVER(cuCtxDestroy_v2, ), own, 0, 0, 0);
  add();
  CHECK(current() != NULL), CHECK(acc_get_current_cuda_context() == current());
  acc_shutdown(acc_device_nvidia);
  own = create();
  CHECK(acc_get_cuda_stream(1) != NULL), CHECK(acc_get_current_cuda_context() == own);
#endif

  int status = finish();
  CALL(DRIVER(cuCtxDestroy_v2, ), own, 0, 0, 0);
  if (argc > 1) add();
  return status;
}
