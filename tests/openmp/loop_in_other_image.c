/* A league of one team calls a parallel loop in another image, through a pointer that only the device has seen. */
#include "check.h"

typedef int (*counter)(void);

#ifdef LIBRARY
#pragma omp begin declare target
static int count_iterations(void) {
  int iterations = 0;
#pragma omp parallel num_threads(2)
  {
#pragma omp for
    for (int i = 0; i < 30; i++) __atomic_fetch_add(&iterations, 1, __ATOMIC_RELAXED);
    /* With a task, this image's own leagues are left to libomp. */
#pragma omp task
    __atomic_fetch_add(&iterations, 0, __ATOMIC_RELAXED);
  }
  return iterations;
}
#pragma omp end declare target

void get_counter(uintptr_t *result) {
#pragma omp target map(from : result[0 : 1])
  *result = (uintptr_t)count_iterations;
}
#else
void get_counter(uintptr_t *result);

int main(void) {
  uintptr_t function;
  int iterations = 0;
  get_counter(&function);
#pragma omp target teams num_teams(1) map(iterations)
  iterations = ((counter)function)(); // NOLINT(performance-no-int-to-ptr)
  EQUAL(iterations, 30);
  return finish();
}
#endif
