/* Repeats constructs, and prints the time of each whose result is right. The arguments are pairs of a workload and a
   number of rounds. */
#ifndef STEADY_H
#define STEADY_H

#include "driver.h"
#include <time.h>

enum { COUNT = 64, LARGE = 16 << 20, LISTS = 1000, LIST_COUNT = 4, ROWS = 1000, WIDTH = 8, WARM_UP = 2 };
static double a[COUNT], b[COUNT], c[COUNT], d[COUNT], large[LARGE];
/* Only the first half of each row is copied. */
static double grid[ROWS][2 * WIDTH];

static struct list {
  double *values;
  long count;
} lists[LISTS];

struct workload {
  const char *name;
  void (*construct)(void);
  enum { ABSENT, PRESENT } data;
  /* It gets the number of calls, once the data is back on the host. Null if the construct checks itself. */
  void (*check)(long calls);
};

static inline void reset_data(void) {
  for (int i = 0; i < COUNT; i++) a[i] = 0, b[i] = 1, c[i] = 2, d[i] = 3;
  large[LARGE - 1] = 0;
  memset(grid, 0, sizeof grid);
  for (struct list *list = lists; list < lists + LISTS; list++) {
    free(list->values);
    *list = (struct list){calloc(LIST_COUNT, sizeof(double)), LIST_COUNT};
  }
}

static inline void change_grid(void) { grid[0][0]++, grid[ROWS - 1][WIDTH - 1]++, grid[1][WIDTH] = -1; }

static inline void has_sums(long calls) {
  for (int i = 0; i < COUNT; i++) EQUAL(a[i], 7 * calls);
}

static inline void counts_in_first(long calls) { EQUAL(a[0], calls); }

static inline void counts_in_each(long calls) {
  for (int i = 0; i < COUNT; i++) EQUAL(a[i], calls);
}

static inline void counts_in_large(long calls) { EQUAL(large[LARGE - 1], calls); }

static inline void counts_in_lists(long calls) {
  for (int i = 0; i < LISTS; i++) EQUAL(lists[i].values[LIST_COUNT - 1], calls);
}

static inline void counts_in_grid(long calls) {
  EQUAL(grid[0][0], calls), EQUAL(grid[ROWS - 1][WIDTH - 1], calls), EQUAL(grid[1][WIDTH], 0);
}

static inline double nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static inline double time_of(const struct workload *workload, long rounds, void (*wait_for_all)(void)) {
  for (int round = 0; round < WARM_UP; round++) workload->construct();
  wait_for_all();
  double start = nanoseconds();
  for (long round = 0; round < rounds; round++) workload->construct();
  wait_for_all();
  return (nanoseconds() - start) / (double)rounds;
}

/* LLVM has no setting for how the driver waits, but keeps the way of a context that is already active. */
static inline void make_the_driver_spin(void) {
  enum { CU_CTX_SCHED_SPIN = 1 };
  void *context = NULL;
  CALL(driver_function("libcuda.so.1", "cuInit"), 0, 0, 0, 0);
  CALL(driver_function("libcuda.so.1", "cuDevicePrimaryCtxSetFlags_v2"), 0, CU_CTX_SCHED_SPIN, 0, 0);
  CALL(driver_function("libcuda.so.1", "cuDevicePrimaryCtxRetain"), &context, 0, 0, 0);
}

static inline int measure_named(const struct workload *workloads, char **arguments,
                                double (*measure)(const struct workload *, long)) {
  if (getenv("STEADY_SPIN")) make_the_driver_spin();
  for (; *arguments; arguments += 2) {
    const struct workload *workload = workloads;
    while (workload->name && strcmp(workload->name, arguments[0]) != 0) workload++;
    if (!workload->name || !arguments[1]) return fprintf(stderr, "usage: steady WORKLOAD ROUNDS...\n"), 2;
    long rounds = strtol(arguments[1], NULL, 10);
    int earlier_failures = failures;
    reset_data();
    double time = measure(workload, rounds);
    if (workload->check) workload->check(WARM_UP + rounds);
    if (failures == earlier_failures) printf("%s %.0f ns\n", workload->name, time), fflush(stdout);
  }
  return failures != 0;
}

#endif
