/* Prints which thread runs each iteration of static loops, so that two runtimes can be compared. */
#include "check.h"
#include <limits.h>

enum { MOST = 40 };
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

static void print(const char *name, const int *runners, int count, long long last) {
  printf("%s: last %lld:", name, last);
  for (int i = 0; i < MOST; i++) {
    /* An iteration that ran once has its thread's number, plus 1, above a count of 1. */
    EQUAL(runners[i] % 100, i < count);
    if (i < count) printf(" %d", runners[i] / 100 - 1);
  }
  printf("\n");
}

#define LOOP(type, start, ...)                                                                                         \
  do {                                                                                                                 \
    int runners[MOST] = {0};                                                                                           \
    type first = (start), last = 0;                                                                                    \
    PRAGMA(omp target __VA_ARGS__ map(runners, last) lastprivate(last) num_threads(threads))                           \
    for (type i = first; i < first + count; i++) {                                                                     \
      __atomic_fetch_add(&runners[i - first], 101 + 100 * omp_get_thread_num(), __ATOMIC_RELAXED);                     \
      last = i;                                                                                                        \
    }                                                                                                                  \
    if (count > 0) CHECK(last == first + count - 1);                                                                   \
    print(#type " " #__VA_ARGS__, runners, count, count > 0 ? (long long)last : 0);                                    \
  } while (0)

static void each_schedule(int threads, int count, int chunk) {
  LOOP(int, -3, parallel for);
  LOOP(unsigned, UINT_MAX - MOST, parallel for schedule(monotonic : static));
  LOOP(long, LONG_MAX - MOST, parallel for schedule(static, chunk));
  LOOP(unsigned long, 5, parallel for schedule(static, chunk));
  LOOP(int, 0, teams distribute parallel for);
  if (threads > 1) LOOP(long, -7, teams distribute parallel for schedule(static, 1));
  LOOP(unsigned, 2, teams distribute parallel for dist_schedule(static, chunk));
  LOOP(int, 0, teams distribute parallel for num_teams(2));
}

static void sections(int threads) {
  int runners[MOST] = {0};
#pragma omp target map(runners)
#pragma omp parallel sections num_threads(threads)
  {
#pragma omp section
    runners[0] += 101 + 100 * omp_get_thread_num();
#pragma omp section
    runners[1] += 101 + 100 * omp_get_thread_num();
#pragma omp section
    runners[2] += 101 + 100 * omp_get_thread_num();
  }
  print("sections", runners, 3, 0);
}

int main(void) {
  static const int counts[] = {0, 1, 2, 3, 7, 12, MOST - 1}, chunks[] = {1, 3, 100};
  for (int threads = 1; threads <= 5; threads++) {
    sections(threads);
    for (int count = 0; count < 7; count++)
      for (int chunk = 0; chunk < 3; chunk++) each_schedule(threads, counts[count], chunks[chunk]);
  }
  return finish();
}
