/* One step of work in either language, for programs that are linked with mixed/openacc_part.c. */
#pragma once
#include "../mixed/parts.h"
#include "check.h"
#include <pthread.h>

typedef enum { OPENMP, OPENACC } language;

static inline void add(language with, int *data, int amount) {
  if (with == OPENACC) return openacc_add(data, amount);
#pragma omp target map(data[0 : LENGTH])
  for (int i = 0; i < LENGTH; i++) data[i] += amount;
}

/* "both" makes the threads take turns. */
static inline language language_for(const char *name, long thread) {
  return strcmp(name, "both") == 0 ? (language)(thread % 2) : strcmp(name, "openacc") == 0 ? OPENACC : OPENMP;
}

static inline void start_threads(pthread_t *threads, long count, void *(*work)(void *)) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the argument is the thread's number.
  for (long i = 0; i < count; i++) EQUAL(pthread_create(&threads[i], NULL, work, (void *)i), 0);
}

static inline void join_threads(pthread_t *threads, long count) {
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
