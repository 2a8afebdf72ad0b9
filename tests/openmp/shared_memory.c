/* Under `requires unified_shared_memory`, kernels work on the host's data unless `close` asks for a copy. */
#pragma omp requires unified_shared_memory
#include "check.h"

int global = 1, linked[2];
#pragma omp declare target enter(global)
#pragma omp declare target link(linked)

int main(void) {
  int local = 1, *heap = calloc(2, sizeof *heap);
  struct {
    int *pointer;
  } holder = {heap};
  global = 2;
#pragma omp target map(to : local, linked, holder)
  {
    local += global++;
    linked[1] = 4;
    holder.pointer[1] = 5;
  }
  EQUAL(local, 3), EQUAL(global, 3), EQUAL(linked[1], 4), EQUAL(heap[1], 5);

#pragma omp target data map(close, tofrom : heap[0 : 2])
  {
#pragma omp target map(heap[0 : 2])
    heap[0] = 6;
    EQUAL(heap[0], 0);
  }
  EQUAL(heap[0], 6);
  free(heap);
  return finish();
}
