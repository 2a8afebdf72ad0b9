/* What the benchmark's programs share. */
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORDS = 64 };

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "wrong: %s\n", what);
  exit(1);
}

/* Doubles the count until a run takes long enough, and gives that run's time for each repetition. */
static inline double repeat(void (*work)(long count), long count) {
  work(1);
  for (;; count *= 2) {
    double start = now();
    work(count);
    double elapsed = now() - start;
    if (elapsed > 1e8) return elapsed / (double)count;
  }
}

static inline void report(const char *entry_point, double nanoseconds) {
  Dl_info runtime;
  require(dladdr(dlsym(RTLD_DEFAULT, entry_point), &runtime), "the runtime's path");
  printf("%s\n%f\n", runtime.dli_fname, nanoseconds);
}
