/* Loops whose geometry the runtime chooses from their trip counts. */
#include "check.h"

/* Each is more than the default grid takes in one go. */
enum { MOST = 1000000, MOST_FOR_TEAMS = 4096 };

static void combined(int *values, int count) {
#pragma omp target teams distribute parallel for map(tofrom : values[0 : count + 1])
  for (int i = 0; i < count; i++) values[i] += i;
}

static void teams_alone(int *values, int count) {
#pragma omp target teams distribute map(tofrom : values[0 : count + 1])
  for (int i = 0; i < count; i++) values[i] += i;
}

static void check_loop(void (*loop)(int *, int), int count) {
  int *values = calloc(count + 1, sizeof *values), wrong = 0;
  loop(values, count);
  for (int i = 0; i <= count; i++) wrong += values[i] != (i < count ? i : 0);
  EQUAL(wrong, 0);
  free(values);
}

int main(void) {
  const int counts[] = {0, 1, 31, 33, 1000, 4096, 100000, 200000, 409601, MOST};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    check_loop(combined, counts[i]);
    if (counts[i] <= MOST_FOR_TEAMS) check_loop(teams_alone, counts[i]);
  }
  return finish();
}
