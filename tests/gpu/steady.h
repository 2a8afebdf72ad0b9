/* Repeats constructs and prints the time of each. The arguments are pairs of a workload and a number of rounds. */
#ifndef STEADY_H
#define STEADY_H

#include "driver.h"
#include <time.h>

enum { COUNT = 64, LARGE = 16 << 20 };
static double a[COUNT], b[COUNT], c[COUNT], d[COUNT], large[LARGE];

struct workload {
  const char *name;
  void (*construct)(void);
  enum { ABSENT, PRESENT } data;
};

static inline double nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static inline void print_time(const struct workload *workload, long rounds, void (*wait_for_all)(void)) {
  workload->construct(), workload->construct(), wait_for_all();
  double start = nanoseconds();
  for (long round = 0; round < rounds; round++) workload->construct();
  wait_for_all();
  printf("%s %.0f ns\n", workload->name, (nanoseconds() - start) / (double)rounds);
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
                                void (*measure)(const struct workload *, long)) {
  if (getenv("STEADY_SPIN")) make_the_driver_spin();
  for (; *arguments; arguments += 2) {
    const struct workload *workload = workloads;
    while (workload->name && strcmp(workload->name, arguments[0]) != 0) workload++;
    if (!workload->name || !arguments[1]) return fprintf(stderr, "usage: steady WORKLOAD ROUNDS...\n"), 2;
    measure(workload, strtol(arguments[1], NULL, 10));
  }
  return finish();
}

#endif
