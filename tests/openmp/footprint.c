/* A repeated construct allocates no host memory, and a mapped object takes little. */
#include "heap.h"
#include <malloc.h>

static long first[64], second[64], *pointer = second, total;
static struct {
  long count, *values;
} record = {64, first};

static void empty(void) {
#pragma omp target
  {
  }
}

static void arrays(void) {
#pragma omp target map(first, total) map(to : pointer[0 : 64])
  total += first[0] + pointer[0] + 1;
}

static void data(void) {
#pragma omp target enter data map(to : first)
#pragma omp target update to(first[1 : 2])
#pragma omp target exit data map(from : first)
}

static void private_copy(void) {
#pragma omp target firstprivate(first) map(record.count)
  record.count += first[0];
}

static long heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}

int main(void) {
  EQUAL(allocations_in(empty), 0);
  CHECK(allocations > 0);
  EQUAL(allocations_in(arrays), 0);
  EQUAL(allocations_in(data), 0);
  EQUAL(allocations_in(private_copy), 0);
#pragma omp target data map(first, second, total)
  EQUAL(allocations_in(arrays), 0);
  EQUAL(total, 2006);

  // Just under a power of two, since the table's spare room is counted here though it is never touched.
  enum { OBJECTS = 130000 };
  static long objects[OBJECTS][4];
  long before = heap_bytes();
  for (long i = 0; i < OBJECTS; i++) {
#pragma omp target enter data map(to : objects[i * 7919 % OBJECTS])
  }
  CHECK((heap_bytes() - before) / OBJECTS - sizeof *objects < 200);
  return finish();
}
