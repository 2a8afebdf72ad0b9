/* Makes the mistake that its argument names, and prints the result if it gets that far. The harness finds the line of
 * each by the name in its comment. */
#include "check.h"

int __tgt_target_kernel(void *location, int64_t device, int32_t teams, int32_t threads, void *region, void *arguments);
void __tgt_register_lib(void *descriptor);

static int numbers[8], grid[8][8];

static void wrong_maps(const char *mistake, int length, int *null) {
  if (strcmp(mistake, "present") == 0) {
#pragma omp target map(present, tofrom : numbers) // present
    numbers[0] = 1;
  } else if (strcmp(mistake, "update") == 0) {
#pragma omp target update from(present : numbers[2 : 2]) // update
  } else if (strcmp(mistake, "extend") == 0) {
#pragma omp target data map(numbers[0 : 4])
#pragma omp target map(numbers[2 : 6]) // extend
    numbers[7] = 1;
  } else if (strcmp(mistake, "release") == 0) {
#pragma omp target enter data map(to : numbers[0 : 4])
#pragma omp target exit data map(delete : numbers[2 : 4]) // release
    numbers[0] = PRESENT(numbers);
  } else if (strcmp(mistake, "negative") == 0) {
#pragma omp target map(numbers[0 : -length]) // negative
    numbers[0] = 1;
  } else if (strcmp(mistake, "null") == 0) {
#pragma omp target map(null[2 : length]) // null
    null[2] = 1;
  } else if (strcmp(mistake, "memory") == 0) {
    char *huge = (char *)numbers;
#pragma omp target enter data map(alloc : huge[0 : (size_t)length << 56]) // memory
  } else if (strcmp(mistake, "subscript") == 0) {
#pragma omp target data map(grid)
    {
#pragma omp target update to(grid[3][0 : 2 : 2]) // subscript
    }
  }
}

static void wrong_calls(const char *mistake) {
  if (strcmp(mistake, "version") == 0) {
    uint32_t arguments[32] = {9};
    numbers[0] = __tgt_target_kernel(NULL, 0, -1, 0, numbers, arguments) != 0;
  } else if (strcmp(mistake, "entries") == 0) {
    static uint64_t entry[7] = {0, 0x10007, 1};
    static void *descriptor[4] = {NULL, NULL, entry, entry + 7};
    uint32_t arguments[32] = {3};
    __tgt_register_lib(descriptor);
    numbers[0] = __tgt_target_kernel(NULL, 0, -1, 0, numbers, arguments) != 0;
  } else if (strcmp(mistake, "routines") == 0) {
    size_t volume[] = {2, 2}, origin[] = {0, 0}, extents[] = {8, 8};
    omp_target_free(numbers, 0);
    numbers[0] = omp_target_memcpy(NULL, grid, 4, 0, 0, 0, HOST) && omp_target_disassociate_ptr(grid, 0) &&
                 omp_target_memcpy_rect(grid, grid, 4, 0, volume, origin, origin, extents, extents, HOST, HOST) &&
                 !omp_target_alloc((size_t)1 << 60, 0) && !omp_target_alloc(8, 17);
  }
}

int main(int argc, char **argv) {
  int device = (int)strtol(argv[1], NULL, 10);
  puts("started");
  wrong_maps(argv[1], argc, NULL);
  wrong_calls(argv[1]);
  if (device != 0 || strcmp(argv[1], "none") == 0) {
    for (int round = 0; round < 3; round++) {
#pragma omp target data map(numbers) device(device)
#pragma omp target map(numbers) device(device) // region
      numbers[0] = 1;
    }
  }
  printf("result %d\n", numbers[0]);
  return 0;
}
