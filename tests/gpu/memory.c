/* The memory routines, with sizes on both sides of any staging buffer's. */
#include "check.h"

void *llvm_omp_target_alloc_host(size_t size, int device), *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_host(void *address, int device), llvm_omp_target_free_shared(void *address, int device);

static void round_trip(size_t size) {
  unsigned char *sent = malloc(size), *back = calloc(size, 1);
  unsigned char *first = omp_target_alloc(size, 0), *second = omp_target_alloc(size, 0);
  for (size_t i = 0; i < size; i++) sent[i] = (unsigned char)(i % 251);
  EQUAL(omp_target_memcpy(first, sent, size, 0, 0, 0, HOST), 0);
  EQUAL(omp_target_memcpy(second, first, size, 0, 0, 0, 0), 0);
  EQUAL(omp_target_memcpy(back, second, size, 0, 0, HOST, 0), 0);
  EQUAL(memcmp(sent, back, size), 0);
  omp_target_free(first, 0), omp_target_free(second, 0), free(sent), free(back);
}

static void filled_rectangle(void) {
  char plane[4][8] = {{0}}, *device = omp_target_alloc(sizeof plane, 0);
  size_t volume[] = {2, 3}, offsets[] = {1, 2}, dimensions[] = {4, 8};
  omp_target_memset(device, 7, sizeof plane, 0);
  EQUAL(omp_target_memcpy_rect(plane, device, 1, 2, volume, offsets, offsets, dimensions, dimensions, HOST, 0), 0);
  EQUAL(plane[1][1], 0), EQUAL(plane[1][2], 7), EQUAL(plane[2][4], 7), EQUAL(plane[3][4], 0);
  omp_target_free(device, 0);
}

static void reached_by_both(long *value) {
  *value = 20;
#pragma omp target is_device_ptr(value)
  *value += 1;
#pragma omp target map(value[0 : 1])
  *value *= 2;
  EQUAL(*value, 42);
}

int main(void) {
  const size_t sizes[] = {1, 4097, (1 << 20) + 3, (40 << 20) + 5};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) round_trip(sizes[i]);
  filled_rectangle();
  long *pinned = llvm_omp_target_alloc_host(sizeof(long), 0), *managed = llvm_omp_target_alloc_shared(sizeof(long), 0);
  reached_by_both(pinned), reached_by_both(managed);
  llvm_omp_target_free_host(pinned, 0), llvm_omp_target_free_shared(managed, 0);
  return finish();
}
