/* Both languages on two devices, with figures that a test can predict. The argument is the number of steps. */
#include <stdlib.h>

enum { N = 256 };
void refine(double *values, int count);

int main(int argc, char **argv) {
  double field[N] = {0}, weights[2 * N] = {1};
  long steps = strtol(argv[argc - 1], NULL, 10);
  for (long step = 0; step < steps; step++) {
#pragma omp target map(tofrom : field) map(to : weights) // relax
    for (int i = 0; i < N; i++) field[i] += weights[0];
    refine(field, N);
  }
  return field[N - 1] != 3.0 * (double)steps;
}
