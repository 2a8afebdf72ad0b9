/* Loops that libomp runs wrongly. With LEVELS or TASKS defined, the image has code that needs
 * more of libomp. */
#include "check.h"

enum { COUNT = 100, SUM = COUNT * (COUNT - 1) / 2 };

/* On libomp, only the first iteration runs. */
static void one_at_a_time(void) {
  int runs[COUNT] = {0}, last = 0;
#pragma omp target teams distribute parallel for schedule(static, 1) num_threads(1) lastprivate(last) map(runs, last)
  for (int i = 0; i < COUNT; i++) runs[i]++, last = i;
#pragma omp target teams distribute parallel for schedule(static, 1) num_teams(2) thread_limit(1) map(runs)
  for (long i = 0; i < COUNT; i++) runs[i]++;
#pragma omp target teams distribute parallel for schedule(static, 1) map(runs) nowait
  for (unsigned i = 0; i < COUNT; i++) runs[i]++;
#pragma omp taskwait
  for (int i = 0; i < COUNT; i++) EQUAL(runs[i], 3);
  EQUAL(last, COUNT - 1);
}

/* On libomp, iterations run several times. */
static void simd_chunks(int threads, int chunk) {
  int runs[COUNT] = {0}, last = 0;
#pragma omp target parallel for schedule(simd : static, chunk) num_threads(threads) lastprivate(last) map(runs, last)
  for (int i = 0; i < COUNT; i++) __atomic_fetch_add(&runs[i], 1, __ATOMIC_RELAXED), last = i;
  for (int i = 0; i < COUNT; i++) EQUAL(runs[i], 1);
  EQUAL(last, COUNT - 1);
}

/* On libomp these never end. */
static void reductions(void) {
  long sums[2] = {0};
#pragma omp target teams distribute parallel for reduction(+ : sums[0]) map(sums[0]) nowait
  for (int i = 0; i < COUNT; i++) sums[0] += i;
#pragma omp taskwait
#pragma omp parallel num_threads(6)
#pragma omp single
#pragma omp target teams distribute reduction(+ : sums[1]) map(sums[1])
  for (int i = 0; i < COUNT; i++) sums[1] += i;
  EQUAL(sums[0], SUM), EQUAL(sums[1], SUM);
}

/* libomp fails an assertion. */
static void league_from_a_former_member(void) {
  int teams = 0;
#pragma omp target teams num_teams(2) map(teams)
  if (omp_get_team_num() == 0) teams = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp target teams map(teams)
    teams = omp_get_num_teams();
  }
  EQUAL(teams, 1);
}

static void other_code(void) {
  int level = 0;
#pragma omp target map(level)
  {
#if defined LEVELS
    level = omp_get_level();
#elif defined TASKS
#pragma omp task shared(level)
    level = 0;
#endif
  }
  EQUAL(level, 0);
}

int main(int argc, char **argv) {
  one_at_a_time(), other_code();
  simd_chunks(1, 8), simd_chunks(3, 1), simd_chunks(3, 8), simd_chunks(2, 1000);
  if (argc > 1) return finish();
  reductions();
#ifndef TASKS
  league_from_a_former_member();
#endif
  return finish();
}
