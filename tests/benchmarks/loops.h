/* Short parallel loops as applications write them, over data that is on the device, and the same loops on the host. */
#pragma once
#include "measure.h"

enum { ELEMENTS = 256 };

static double *filled(double value) {
  double *array = malloc(ELEMENTS * sizeof *array);
  require(array != NULL, "memory");
  for (int i = 0; i < ELEMENTS; i++) array[i] = value;
  return array;
}

static void require_all_and_free(double *array, double value) {
  for (int i = 0; i < ELEMENTS; i++) require(array[i] == value, "an element");
  free(array);
}

static void device_loop(long count) {
  double *x = filled(1), *y = filled(0);
#pragma omp target data map(to : x[0 : ELEMENTS]) map(y[0 : ELEMENTS])
  for (long step = 0; step < count; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < ELEMENTS; i++) y[i] += 2 * x[i];
  }
  require_all_and_free(x, 1);
  require_all_and_free(y, 2 * (double)count);
}

/* The host waits after every ten, as a time step would. */
static void deferred_loop(long count) {
  double *x = filled(1), *y = filled(0);
#pragma omp target data map(to : x[0 : ELEMENTS]) map(y[0 : ELEMENTS])
  for (long step = 0; step < count; step++) {
#pragma omp target teams distribute parallel for nowait depend(inout : y)
    for (int i = 0; i < ELEMENTS; i++) y[i] += 2 * x[i];
    if (step % 10 == 9 || step == count - 1) {
#pragma omp taskwait
    }
  }
  require_all_and_free(x, 1);
  require_all_and_free(y, 2 * (double)count);
}

static void host_loop(long count) {
  double *x = filled(1), *y = filled(0);
  for (long step = 0; step < count; step++) {
#pragma omp parallel for
    for (int i = 0; i < ELEMENTS; i++) y[i] += 2 * x[i];
  }
  require_all_and_free(x, 1);
  require_all_and_free(y, 2 * (double)count);
}

static void device_reduction(long count) {
  double *x = filled(1);
#pragma omp target data map(to : x[0 : ELEMENTS])
  for (long step = 0; step < count; step++) {
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(sum)
    for (int i = 0; i < ELEMENTS; i++) sum += x[i];
    require(sum == ELEMENTS, "the sum");
  }
  require_all_and_free(x, 1);
}

static void host_reduction(long count) {
  double *x = filled(1);
  for (long step = 0; step < count; step++) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < ELEMENTS; i++) sum += x[i];
    require(sum == ELEMENTS, "the sum");
  }
  require_all_and_free(x, 1);
}

/* Null if the name is none of these. */
static void (*loop_named(const char *name))(long count) {
  return strcmp(name, "loop") == 0             ? device_loop
         : strcmp(name, "deferred-loop") == 0  ? deferred_loop
         : strcmp(name, "host-loop") == 0      ? host_loop
         : strcmp(name, "reduction") == 0      ? device_reduction
         : strcmp(name, "host-reduction") == 0 ? host_reduction
                                               : NULL;
}
