/* Heat spreads over a plate. This is slower than it need be, and `offload record` shows why. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024, CELLS = N * N, STEPS = 12 };

static void relax(const float *from, float *to, const double *conductance) {
#pragma omp target teams distribute parallel for map(to : conductance[0 : 4 * CELLS])
  for (int i = N; i < CELLS - N; i++) {
    const double *k = &conductance[4 * i];
    to[i] = (float)(k[0] * from[i - 1] + k[1] * from[i + 1] + k[2] * from[i - N] + k[3] * from[i + N]);
  }
}

int main(void) {
  float *plate = calloc(CELLS, sizeof *plate), *next = calloc(CELLS, sizeof *next);
  double *conductance = malloc(4 * CELLS * sizeof *conductance);
  for (int i = 0; i < 4 * CELLS; i++) conductance[i] = 0.25;
  for (int i = 0; i < N; i++) plate[i] = next[i] = 100;

#pragma omp target data map(tofrom : plate[0 : CELLS]) map(to : next[0 : CELLS])
  for (int step = 0; step < STEPS; step++) {
    relax(plate, next, conductance);
    relax(next, plate, conductance);
  }

  printf("%.2f degrees, 3 cells from the edge\n", plate[3 * N + N / 2]);
  free(conductance);
  free(next);
  free(plate);
  return 0;
}
