/* Needs more stack and heap than a GPU gives unasked: set LIBOMPTARGET_STACK_SIZE and LIBOMPTARGET_HEAP_SIZE. */
#include "check.h"

#pragma omp begin declare target
__attribute__((noinline, optnone)) static int descend(int depth) { return depth == 0 ? 0 : 1 + descend(depth - 1); }
#pragma omp end declare target

int main(void) {
  int results[2] = {0};
#pragma omp target map(results)
  {
    results[0] = descend(100);
#ifndef __AMDGPU__ /* Its device runtime has no heap. */
    char *volatile block = malloc(16 << 20);
    results[1] = block != NULL;
    free(block);
#endif
  }
  EQUAL(results[0], 100), EQUAL(results[1], 1);
  return finish();
}
