/* Scenes for either language, and for GPUs too. The arguments are a scene, and how long its kernel spins. */
#include "check.h"

enum { BYTES = 4096 }; // NOLINT(performance-enum-size): C has no base types

static void shapes(void) {
  int cells[64];
#ifdef _OPENACC
  // For a CPU device, gcc passes no size that is a constant.
  volatile int gangs = 3, workers = 2, lanes = 32;
#pragma acc parallel loop num_gangs(gangs) num_workers(workers) vector_length(lanes) copyout(cells)
#else
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(32) map(from : cells)
#endif
  for (int i = 0; i < 64; i++) cells[i] = i;
#ifdef _OPENACC
#pragma acc parallel loop copy(cells)
#else
#pragma omp target teams distribute parallel for map(tofrom : cells)
#endif
  for (int i = 0; i < 64; i++) cells[i]++;
  EQUAL(cells[63], 64);
}

/* No memory is free before the kernel has ended. */
static void releases(int spins) {
  static char used[BYTES];
#ifdef _OPENACC
  static char waiting[BYTES];
#pragma acc enter data create(used, waiting)
#pragma acc parallel num_gangs(1) num_workers(1) vector_length(32) async(1) present(used)
  for (volatile int spin = 0; spin < spins; spin++) used[0] = 1;
#pragma acc wait(1) async(2)
#pragma acc exit data delete(waiting) async(2)
#pragma acc exit data delete(used) async(3)
#pragma acc wait
#else
#pragma omp target map(to : used)
  for (volatile int spin = 0; spin < spins; spin++) used[0] = 1;
#endif
}

#ifdef _OPENMP
static void tasks(void) {
  int cell = 0;
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    for (int round = 0; round < 3; round++) {
#pragma omp task
      __asm__ volatile("");
#pragma omp target nowait map(tofrom : cell) depend(inout : cell)
      cell++;
    }
#pragma omp target enter data nowait map(to : cell) depend(inout : cell)
  }
  EQUAL(cell, 3);
}
#endif

int main(int argc, char **argv) {
  if (strcmp(argv[1], "shapes") == 0) shapes();
  if (strcmp(argv[1], "releases") == 0) releases((int)strtol(argv[2], NULL, 10));
#ifdef _OPENMP
  if (strcmp(argv[1], "tasks") == 0) tasks();
#endif
  return failures;
}
