/* The clauses that shape a launch, with values known to the compiler and not. */
#include "check.h"

enum { COUNT = 5000 };
static int values[COUNT];

static void chosen_at_run_time(int teams, int threads) {
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(threads) map(values)
  for (int i = 0; i < COUNT; i++) values[i]++;
}

int main(void) {
#pragma omp target teams distribute parallel for num_teams(7) map(values)
  for (int i = 0; i < COUNT; i++) values[i]++;
#pragma omp target teams distribute parallel for thread_limit(96) map(values)
  for (int i = 0; i < COUNT; i++) values[i]++;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(512) map(values)
  for (int i = 0; i < COUNT; i++) values[i]++;
#pragma omp target teams distribute parallel for num_threads(48) map(values)
  for (int i = 0; i < COUNT; i++) values[i]++;
#pragma omp target parallel for num_threads(20) map(values)
  for (int i = 0; i < COUNT; i++) values[i]++;
#pragma omp target teams distribute parallel for ompx_dyn_cgroup_mem(1024) map(values)
  for (int i = 0; i < COUNT; i++) values[i]++;
  chosen_at_run_time(1, 1);
  chosen_at_run_time(5, 33);
  /* More threads than any GPU has in a block. */
  chosen_at_run_time(2, 1500);
  EQUAL(values[0], 9), EQUAL(values[COUNT - 1], 9);
  return finish();
}
