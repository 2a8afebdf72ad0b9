/* Prints whether a map attaches a pointer when both it and its target were mapped before. */
#include "check.h"

int main(void) {
  int row[4] = {0}, *pointer = row;
  uintptr_t seen = 0;
  int **holder = &pointer;
#pragma omp target data map(to : holder[0 : 1], row)
#pragma omp target data map(to : pointer[0 : 4])
#pragma omp target map(from : seen)
  seen = (uintptr_t)*holder;
  printf("attached %d\n", seen != (uintptr_t)row);
  return finish();
}
