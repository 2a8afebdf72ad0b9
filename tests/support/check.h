/* What the test programs share. A program prints each failed check, and ends with `return finish()`. */
#ifndef CHECK_H
#define CHECK_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int checks, failures;

static inline void check_equal(long long actual, long long expected, const char *text, int line) {
  __atomic_fetch_add(&checks, 1, __ATOMIC_RELAXED);
  if (actual == expected) return;
  __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED);
  printf("line %d: %s is %lld, not %lld\n", line, text, actual, expected);
}

#define EQUAL(actual, expected) check_equal((long long)(actual), (long long)(expected), #actual, __LINE__)
#define CHECK(condition) check_equal(!!(condition), 1, #condition, __LINE__)

/* Names the runtime that serves `entry_point`, for the harness to check. */
static inline int conclude(const char *entry_point) {
  Dl_info runtime;
  if (dladdr(dlsym(RTLD_DEFAULT, entry_point), &runtime)) fprintf(stderr, "runtime: %s\n", runtime.dli_fname);
  printf("%d checks, %d failed\n", checks, failures);
  return failures != 0;
}

/* Each `finish` checks that regions run with memory of their own. */
#ifdef _OPENACC
#include <openacc.h>
#define PRESENT(address) acc_is_present((void *)(address), 1)

static inline int finish(void) {
  int probe[16] = {0};
#pragma acc serial copyin(probe)
  probe[0] = 1;
  EQUAL(probe[0], 0);
  return conclude("GOACC_parallel_keyed");
}
#elif !defined(CHECK_WITHOUT_DIRECTIVES)
#include <omp.h>
#define PRESENT(address) omp_target_is_present(address, omp_get_default_device())
#define HOST omp_get_initial_device()

static inline int finish(void) {
  int probe[4] = {0};
#pragma omp target map(close, to : probe)
  probe[0] = 1;
  EQUAL(probe[0], 0);
  return conclude("__tgt_target_kernel");
}
#endif

#endif
