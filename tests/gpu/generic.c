/* Kernels in generic mode, where one thread runs the sequential parts and a warp is added for it. */
#include "check.h"

enum { ROWS = 12, COLUMNS = 40 };

#pragma omp begin declare target
/* An effect that the optimiser cannot guard, so that the kernels stay generic. */
__attribute__((noinline, optnone)) static void count_call(int *calls) { ++*calls; }
#pragma omp end declare target

int main(void) {
  static int cells[ROWS][COLUMNS], calls[ROWS];
#pragma omp target map(cells, calls)
  {
    count_call(&calls[0]);
#pragma omp parallel for
    for (int column = 0; column < COLUMNS; column++) cells[0][column] = column;
  }
  EQUAL(calls[0], 1), EQUAL(cells[0][COLUMNS - 1], COLUMNS - 1);

#pragma omp target teams distribute map(cells, calls)
  for (int row = 0; row < ROWS; row++) {
    count_call(&calls[row]);
#pragma omp parallel for
    for (int column = 0; column < COLUMNS; column++) cells[row][column] += row;
  }
  EQUAL(calls[0], 2), EQUAL(calls[ROWS - 1], 1), EQUAL(cells[ROWS - 1][3], ROWS - 1);

  for (int limit = 1; limit <= 2048; limit *= 7) {
#pragma omp target teams distribute thread_limit(limit) map(cells, calls)
    for (int row = 0; row < ROWS; row++) {
      count_call(&calls[row]);
#pragma omp parallel for
      for (int column = 0; column < COLUMNS; column++) cells[row][column]++;
    }
  }
#pragma omp target teams distribute num_teams(3) thread_limit(64) map(cells, calls)
  for (int row = 0; row < ROWS; row++) {
    count_call(&calls[row]);
#pragma omp parallel for
    for (int column = 0; column < COLUMNS; column++) cells[row][column]++;
  }
  EQUAL(calls[1], 6), EQUAL(cells[1][0], 6);
  return finish();
}
