// The workloads for the isolated device and for `offload check`. The argument names one.

#include "measure.h"

enum { COUNT = (100 << 20) / sizeof(double), ROUNDS = 10 };

static void empty(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp target
    {
    }
  }
}

// STREAM's four kernels. Each moves its own data, unless that is present.
static void stream(double *a, double *b, double *c) {
#pragma omp target teams distribute parallel for map(to : a[0 : COUNT]) map(from : c[0 : COUNT])
  for (long i = 0; i < COUNT; i++) c[i] = a[i];
#pragma omp target teams distribute parallel for map(to : c[0 : COUNT]) map(from : b[0 : COUNT])
  for (long i = 0; i < COUNT; i++) b[i] = 2 * c[i];
#pragma omp target teams distribute parallel for map(to : a[0 : COUNT], b[0 : COUNT]) map(from : c[0 : COUNT])
  for (long i = 0; i < COUNT; i++) c[i] = a[i] + b[i];
#pragma omp target teams distribute parallel for map(to : b[0 : COUNT], c[0 : COUNT]) map(from : a[0 : COUNT])
  for (long i = 0; i < COUNT; i++) a[i] = b[i] + 2 * c[i];
}

int main(int argc, char **argv) {
  require(argc == 2, "the arguments");
  if (strcmp(argv[1], "empty") == 0) return report("__tgt_target_kernel", repeat(empty, 1000)), 0;

  double *a = malloc(3 * sizeof(double) * COUNT), *b = a + COUNT, *c = b + COUNT, start = now();
  for (long i = 0; i < COUNT; i++) a[i] = 1;
#pragma omp target data if (strcmp(argv[1], "resident") == 0) map(tofrom : a[0 : COUNT])                               \
    map(from : b[0 : COUNT], c[0 : COUNT])
  for (int round = 0; round < ROUNDS; round++) stream(a, b, c);
  require(a[COUNT - 1] == (double)(1L << 3 * ROUNDS), "the result");
  report("__tgt_target_kernel", now() - start);
  free(a);
}
