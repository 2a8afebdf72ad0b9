/* Variables that lead to a call's data, though the call does not name them. storage.c explains the comments. */
#include <stdlib.h>

#define ROW rows[index] [0:9]

int main(int count, char **arguments) {
  double **rows = calloc(3, sizeof *rows);
  double *freed = malloc(72);
  free(freed);
  for (int index = 0; index < 3; index++) rows[index] = malloc(72);
  for (int index = 0; index < 2 * count; index++) {
    // MOVES ? 72
#pragma acc enter data copyin(ROW)
#pragma omp target enter data map(to : ROW)
    double *volatile next = rows[index + 1];
    (void)next;
  }
  return 0;
}
