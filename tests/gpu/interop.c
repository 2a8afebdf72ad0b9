/* The handles of an interop object are real: the driver's own calls on them work on mapped memory, in order. */
#include "driver.h"

enum { COUNT = 64 };

static void describe(omp_interop_t object, int device) {
  int status = -9;
  printf("%s %d of %s\n", omp_get_interop_str(object, omp_ipr_fr_name, &status),
         (int)omp_get_interop_int(object, omp_ipr_fr_id, &status),
         omp_get_interop_str(object, omp_ipr_vendor_name, &status));
  EQUAL(omp_get_interop_int(object, omp_ipr_device_num, &status), device), EQUAL(status, omp_irc_success);
  EQUAL(omp_get_interop_int(object, omp_ipr_device, &status), device), EQUAL(status, omp_irc_success);
}

static void enter_context(omp_interop_t object, int device) {
#ifdef FOR_HIP
  enter(device);
#else
  void *primary = NULL, *context = omp_get_interop_ptr(object, omp_ipr_device_context, NULL);
  CALL(DRIVER(cuDevicePrimaryCtxRetain, ), &primary, device, 0, 0);
  CHECK(context && context == primary);
  CALL(DRIVER(cuDevicePrimaryCtxRelease_v2, ), device, 0, 0, 0);
  enter((uintptr_t)context);
#endif
}

static void share(int device) {
  unsigned char bytes[COUNT] = {0};
  omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object) device(device)
  describe(object, device);
  void *stream = omp_get_interop_ptr(object, omp_ipr_targetsync, NULL);
  CHECK(stream);
#pragma omp target data map(bytes) device(device)
  {
    enter_context(object, device);
    fill(omp_get_mapped_ptr(bytes, device), 5, COUNT, stream);
#pragma omp interop use(object)
#pragma omp target device(device)
    bytes[0] += bytes[1];
    enter_context(object, device);
    fill((char *)omp_get_mapped_ptr(bytes, device) + 2, 7, 1, stream);
#pragma omp interop destroy(object)
  }
  EQUAL(bytes[0], 10), EQUAL(bytes[2], 7), EQUAL(bytes[COUNT - 1], 5);
}

/* The program's own allocation serves a kernel, though the program has left another device current. */
static void lend(int device, int other) {
  omp_interop_t own = omp_interop_none, others = omp_interop_none;
  int *memory = NULL, seen = 0;
#pragma omp interop init(target : own) device(device)
#pragma omp interop init(target : others) device(other)
  enter_context(own, device);
  CALL(DRIVER(cuMemAlloc_v2, hipMalloc), &memory, sizeof *memory, 0, 0);
  for (int round = 0; round < 2; round++) {
    enter_context(others, other);
#pragma omp target device(device) is_device_ptr(memory) map(seen)
    seen += *memory = 21;
  }
  EQUAL(seen, 42);
  CALL(DRIVER(cuMemFree_v2, hipFree), memory, 0, 0, 0);
#pragma omp interop destroy(own)
#pragma omp interop destroy(others)
}

int main(void) {
  int last = omp_get_num_devices() - 1;
  share(last);
  lend(0, last);
  return finish();
}
