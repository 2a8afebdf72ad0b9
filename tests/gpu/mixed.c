/* Another library's kernel, in mixed_openacc.c or mixed_gcc.c, works on what OpenMP has mapped. */
#include "check.h"

void triple(int *values, int count);

int main(void) {
  int values[4] = {1, 2, 3, 4};
#pragma omp target data map(values)
  {
    triple(values, 4);
#pragma omp target
    values[3] += values[0];
    EQUAL(values[3], 4);
  }
  EQUAL(values[3], 15);
  return finish();
}
