// OpenMP and a third language work on one device copy of an array.
#include "vectors.h"
#include <stdio.h>

enum { N = 1000 };

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: main KERNELS.so\n", stderr), 2;
  double shared[N], own[N] = {1};
  vectors_start(argv[1]);
#pragma omp target data map(from : shared)
  {
#pragma omp target
    for (int i = 0; i < N; i++) shared[i] = i;
    vectors_scale(shared, N, "shared", 3);
  }
  vectors_scale(own, N, "own", 5);
  vectors_stop();
  printf("%g %g\n", shared[7], own[0]);
  return 0;
}
