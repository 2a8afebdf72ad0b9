/* Moves data and has no kernel, like a program that computes only with cuBLAS. */
#include <stdio.h>

int main(void) {
  int value = 7;
#pragma omp target enter data map(to : value)
#pragma acc enter data copyin(value)
  value = 0;
#pragma omp target exit data map(from : value)
#pragma acc exit data copyout(value)
  printf("%d\n", value);
}
