/* Data that several variables lead to. storage.c explains the comments. */
#include <stdlib.h>

__attribute__((noinline)) void overlapping(double *p, double *q, int n) {
  // MOVES p[0:n] 80, q[0:n+1] 88
#pragma acc update host(p[0 : n], q[0 : n + 1])
#pragma omp target update from(p[0 : n], q[0 : n + 1])
}

/* From -O2 on, gcc gives both branches one call. */
__attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes): it is for gcc
void either(int which, double *left, double *right, long n, long m) {
  // MOVES ~left[0:n] 24, ~right[0:m] 32
  if (which) { // NOLINT(bugprone-branch-clone): the clauses differ
#pragma acc update host(left[0 : n])
#pragma omp target update from(left[0 : n])
  } else {
#pragma acc update host(right[0 : m])
#pragma omp target update from(right[0 : m])
  }
}

int main(int count, char **arguments) {
  double *data = calloc(32, 8), *alias = data, *other = calloc(32, 8), *rows[2] = {data, other};
  // MOVES alias[0:32] 256, other[0:31] 248
#pragma acc enter data copyin(alias[0 : 32], other[0 : 31])
#pragma omp target enter data map(to : alias[0 : 32], other[0 : 31])
  overlapping(data, data, count + 9);
  overlapping(data, other, count + 9);
  for (int row = 0; row <= count; row++) {
    either(row, data, other, 3, 4);
    double *current = rows[row];
    // MOVES current[0:5] 40
#pragma acc update device(current[0 : 5])
#pragma omp target update to(current[0 : 5])
  }
}
