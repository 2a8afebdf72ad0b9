/* Prints what a league's threads are told, wherever it is started, so that two runtimes can be compared. With LEVELS or
 * TASKS defined, the image has code that could notice more of what libomp does. */
#include "check.h"

enum { COUNT = 100 };
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

struct seen {
  int teams, threads, with_clause, serial, nested, numbers, level, limit;
  long sum;
};

#pragma omp begin declare target
static void add_shared(long *sum) {
#pragma omp for
  for (int i = 0; i < COUNT; i++) __atomic_fetch_add(sum, i, __ATOMIC_RELAXED);
}

static void look(struct seen *seen) {
#pragma omp parallel
  {
    __atomic_fetch_add(&seen->numbers, 1 + omp_get_thread_num(), __ATOMIC_RELAXED);
    add_shared(&seen->sum);
    if (omp_get_thread_num() == 0) {
      seen->teams = omp_get_num_teams(), seen->threads = omp_get_num_threads();
#pragma omp parallel num_threads(2)
      if (omp_get_thread_num() == 0) seen->nested = omp_get_num_threads();
#ifdef LEVELS
      seen->level = omp_get_level();
#endif
#ifdef TASKS
#pragma omp task
      seen->limit = omp_get_thread_limit();
#endif
    }
  }
  /* The clause of a region that stays serial is not for the next one. */
#pragma omp parallel num_threads(1) if (seen->teams < 0)
  seen->serial = omp_get_num_threads();
#pragma omp parallel num_threads(1)
  seen->serial += 10 * omp_get_num_threads() + 100 * omp_get_max_threads();
#pragma omp parallel
  add_shared(&seen->sum);
#pragma omp parallel num_threads(200)
  if (omp_get_thread_num() == 0) seen->with_clause = omp_get_num_threads();
}
#pragma omp end declare target

#define LEAGUE(...)                                                                                                    \
  do {                                                                                                                 \
    struct seen seen = {0};                                                                                            \
    long total = 0;                                                                                                    \
    PRAGMA(omp target teams map(seen) __VA_ARGS__)                                                                     \
    if (omp_get_team_num() == 0) look(&seen);                                                                          \
    PRAGMA(omp target teams distribute parallel for reduction(+ : total) map(total) __VA_ARGS__)                       \
    for (int i = 0; i < COUNT; i++) total += i;                                                                        \
    EQUAL(total, COUNT * (COUNT - 1) / 2), EQUAL(seen.sum, 2 * total);                                                 \
    EQUAL(seen.numbers, seen.threads * (seen.threads + 1) / 2);                                                        \
    /* libomp lets a region inside an inactive one exceed the limit. */                                                \
    if (strstr(#__VA_ARGS__, "thread_limit")) seen.nested = 0;                                                         \
    /* Inside a team, the level that libomp gives depends on the leagues before. */                                    \
    if (omp_in_parallel()) seen.level = 0;                                                                             \
    printf("%s (%s): %d teams, threads %d %d %d %d, level %d, limit %d\n", place, #__VA_ARGS__, seen.teams,            \
           seen.threads, seen.with_clause, seen.serial, seen.nested, seen.level, seen.limit);                          \
  } while (0)

static void leagues(const char *place) {
  LEAGUE();
  LEAGUE(num_teams(1));
  LEAGUE(thread_limit(1));
  LEAGUE(thread_limit(2));
  LEAGUE(thread_limit(4));
}

/* The host's settings are as it left them. */
static void after_host_region(void) {
  int threads = 0, wanted = omp_get_max_threads();
#pragma omp parallel
#pragma omp single
  threads = omp_get_num_threads();
  EQUAL(threads, wanted);
}

int main(void) {
  const char *place = "first";
  leagues(place), after_host_region();
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) leagues("in a team");
  LEAGUE(num_teams(2));
  omp_set_num_threads(1);
  leagues("one thread"), after_host_region();
  omp_set_num_threads(3);
  leagues("three threads"), after_host_region();
  omp_set_teams_thread_limit(1);
  leagues("limited teams");
  omp_set_num_teams(2);
  place = "two teams";
  LEAGUE();
  return finish();
}
