// Correct kernels whose loads an optimiser likes to widen, merge or move, on data that ends right beside them.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 203, M = 19 };

typedef struct {
  float x, y, z;
} point;

static double stencil(int n) {
  static double in[M][M], out[M][M];
  for (int i = 0; i < n * n; i++) in[i / n][i % n] = i;
#pragma omp target data map(to : in) map(alloc : out)
  {
#pragma omp target teams distribute parallel for
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) out[i][j] = (in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1]) / 4;
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) in[i][j] = out[i][j];
#pragma omp target update from(in)
  }
  return in[5][5];
}

static double one_member(int n) {
  point *points = malloc(n * sizeof *points);
  float sum = 0;
#pragma omp target data map(alloc : points[0 : n])
  {
#pragma omp target
    for (int i = 0; i < n; i++) points[i].x = (float)i;
#pragma omp target simd reduction(+ : sum) map(sum)
    for (int i = 0; i < n; i++) sum += points[i].x;
  }
  free(points);
  return sum;
}

static double conditions(int n) {
  static int values[N], chosen[N], order[N];
  int sum = 0;
  for (int i = 0; i < n; i++) chosen[i] = i % 64 < 3, order[i] = i * 7 % n;
#pragma omp target data map(alloc : values) map(to : chosen, order)
  {
#pragma omp target
    for (int i = 0; i < N; i++)
      if (chosen[i]) values[i] = i;
#pragma omp target map(sum)
    for (int i = 0; i < N; i++)
      if (chosen[i]) sum += values[i];
#pragma omp target map(sum)
    for (int i = 0; i < n; i++) sum += chosen[order[i]] + (i > 0 ? order[i - 1] : 0);
  }
  return sum;
}

static double sections(int n) {
  static short row[N];
  static char text[N], copy[N];
  int length = 0;
  memset(text, 'x', n / 2);
#pragma omp target map(row[3 : n - 10])
  for (int i = 3; i < n - 7; i += 2) row[i] += 3;
#pragma omp target map(to : text[1 : n / 2]) map(from : copy[1 : n / 2], length)
  {
    memcpy(copy + 1, text + 1, n / 2);
    length = (int)strlen(copy + 1);
  }
  return length + row[5];
}

static double unused_option(int n) {
  struct {
    double scale, offset;
  } options = {2, 3};
  double values[N], bias = 0;
  int has_bias = n < 0;
#pragma omp target data map(to : options, bias)
  {
    options.offset = bias = 4;
#pragma omp target map(from : values) map(to : bias)
    for (int i = 0; i < N; i++) values[i] = i * options.scale + (has_bias ? bias + options.offset : 0);
  }
  return values[7];
}

int main(int argc, char **argv) {
  int n = N + 1 - argc;
  printf("%g %g %g %g %g\n", stencil(M + 1 - argc), one_member(n), conditions(n), sections(n), unused_option(n));
}
