/* gcc's part of a program. It works on an array that the other part has mapped. */
#include <omp.h>

/* Gives the number of threads that found themselves on that device. */
int add_one(int *values, int count, int device) {
  int right = 0;
#pragma omp target data map(values[0 : count]) device(device)
  {
#pragma omp target teams distribute parallel for num_teams(2) device(device)
    for (int i = 0; i < count; i++) values[i]++;
#pragma omp target parallel num_threads(2) reduction(+ : right) map(right) device(device)
    right += omp_get_device_num() == device && !omp_is_initial_device();
  }
#ifdef _OPENACC
#pragma acc parallel loop present(values[0 : count])
  for (int i = 0; i < count; i++) values[i] += 0;
#endif
  return right;
}

#ifdef IN_CONSTRUCTOR
__attribute__((constructor)) static void offload_early(void) {
  int value = 0, right = 0;
#pragma omp target data map(value)
  right = add_one(&value, 1, 0);
  if (right != 2 || value != 1) __builtin_trap();
}
#endif
