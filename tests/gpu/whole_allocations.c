/* To the driver, a small mapped object is a whole allocation, which is what a handle for another process stands for. */
#include "driver.h"

enum { OBJECTS = 3 };
static _Alignas(256) char objects[OBJECTS][256];

int main(void) {
#pragma omp target enter data map(to : objects[0], objects[1], objects[2])
  for (int i = 0; i < OBJECTS; i++) {
    void *address = omp_get_mapped_ptr(objects[i], 0), *start = NULL;
    size_t size = 0;
    CALL(DRIVER(cuMemGetAddressRange_v2, hipMemGetAddressRange), &start, &size, address, 0);
    CHECK(start == address);
  }

  /* The pool leaves the program all but 1 GiB. */
  size_t before = 0, after = 0, total = 0;
  CALL(DRIVER(cuMemGetInfo_v2, hipMemGetInfo), &before, &total, 0, 0);
  omp_target_free(omp_target_alloc(2UL << 30, 0), 0);
  CALL(DRIVER(cuMemGetInfo_v2, hipMemGetInfo), &after, &total, 0, 0);
  EQUAL(after, before);
  return finish();
}
