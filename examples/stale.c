// Has a bug, for `offload check` to find: the device never hears of the new weights.

#include <stdio.h>

enum { N = 1000 };

int main(void) {
  static double weights[N], total;
#pragma omp target data map(to : weights)
  for (int step = 1; step <= 5; step++) {
    for (int i = 0; i < N; i++) weights[i] = step;
#pragma omp target teams distribute parallel for map(to : weights) reduction(+ : total)
    for (int i = 0; i < N; i++) total += weights[i];
  }
  printf("total %g, expected %d\n", total, 15 * N);
}
