/* Maps many small objects, and then, many times over, a little more than the pool keeps of a 16 MiB device. */
#include "check.h"

enum { SMALL = 200, ARRAYS = 5, BYTES = 256 << 10, ROUNDS = 10 };
static _Alignas(256) long objects[SMALL][32];
static _Alignas(256) char arrays[ARRAYS][BYTES];

static void map_small_objects(void) {
  for (int i = 0; i < SMALL; i++) {
    objects[i][0] = objects[i][31] = i;
#pragma omp target enter data map(to : objects[i])
    objects[i][0] = objects[i][31] = -1;
  }
  for (int i = 0; i < SMALL; i++) {
#pragma omp target exit data map(from : objects[i])
    EQUAL(objects[i][0], i), EQUAL(objects[i][31], i);
  }
}

static void map_arrays(void) {
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp target data map(alloc : arrays[0], arrays[1], arrays[2], arrays[3], arrays[4])
    CHECK(PRESENT(arrays[ARRAYS - 1]));
  }
}

/* If each survivor kept the block that it shared, they would fill the device. */
static void leave_small_survivors(void) {
  static char survivors[2 * SMALL][8], temporary[60 << 10];
  for (int i = 0; i < 2 * SMALL; i++) {
    char *survivor = survivors[i];
#pragma omp target enter data map(alloc : survivor[ : 8], temporary)
#pragma omp target exit data map(release : temporary)
  }
  CHECK(omp_target_alloc(12 << 20, 0));
}

/* What the program allocates is the start of one of the driver's allocations, and aligned like one. */
static void allocate(void) {
  for (int i = 0; i < SMALL; i++) EQUAL((uintptr_t)omp_target_alloc(16, 0) % 256, 0);
}

int main(int argc, char **argv) {
  const char *what = argc > 1 ? argv[1] : "";
  if (strcmp(what, "small") == 0) map_small_objects();
  if (strcmp(what, "arrays") == 0) map_arrays();
  if (strcmp(what, "survivors") == 0) leave_small_survivors();
  if (strcmp(what, "explicit") == 0) allocate();
  return finish();
}
