/* OpenMP maps an array, and a library written in OpenACC works on that same device copy. docs/mixing.md builds it. */
#include <stdio.h>

enum { N = 100 };

void scale(float *values, int length, float factor);

int main(void) {
  float values[N];
#pragma omp target data map(from : values)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) values[i] = (float)i;
    scale(values, N, 2);
  }
  printf("values[21] = %g\n", values[21]);
  return 0;
}
