/* Routines whose advice is followed: a copy that can go, and an allocation that can be made once. */
#include <omp.h>
#include <stdio.h>

enum { N = 1024, STEPS = 4 }; // NOLINT(performance-enum-size): C has no base types

int main(void) {
  static unsigned values[N];
  const int host = omp_get_initial_device();
  unsigned *buffer = NULL;
  for (int step = 0; step < STEPS; step++) {
    values[0] += step + 1;
    buffer = omp_target_alloc(sizeof values, 0);
    omp_target_memcpy(buffer, values, sizeof values, 0, 0, 0, host);
    omp_target_memcpy(buffer, values, sizeof values, 0, 0, 0, host);
#pragma omp target is_device_ptr(buffer)
    for (int i = 0; i < N; i++) buffer[i] += buffer[0] + 1;
    omp_target_memcpy(values, buffer, sizeof values, 0, 0, host, 0);
    omp_target_free(buffer, 0);
  }
  // region ends
  printf("%u\n", values[N - 1]);
}
