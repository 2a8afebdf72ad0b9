/* Kernels without the device runtime, whose geometry is just what the clauses say. */
#include "check.h"

int main(void) {
  long marks[4] = {0};
#pragma omp target teams ompx_bare num_teams(6) thread_limit(96) map(marks)
  marks[0] = 1;
#if __clang_major__ >= 22
#pragma omp target teams ompx_bare num_teams(2, 3, 4) thread_limit(8, 4, 2) map(marks)
  marks[1] = 2;
  EQUAL(marks[1], 2);
#endif
  EQUAL(marks[0], 1);
  return finish();
}
