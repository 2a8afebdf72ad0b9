/* gcc's OpenMP beside OpenACC. What it prints shows which runtime serves the OpenMP. */
#include <omp.h>
#include <stdio.h>

static void add(int *own) {
#pragma acc parallel copy(own[0 : 16])
  own[0] += 3;
}

int main(void) {
  int threads = 0, initial = 0, sums[2][16] = {{0}};
#pragma omp parallel num_threads(2) reduction(+ : threads)
  {
    threads++;
    add(sums[omp_get_thread_num()]);
  }
#pragma omp target map(from : initial)
  initial = omp_is_initial_device();
  printf("%d threads, sums %d %d, %d devices, host %d, initial %d, device 0 has everything %d\n", threads, sums[0][0],
         sums[1][0], omp_get_num_devices(), omp_get_initial_device(), initial, omp_target_is_present(sums, 0));
  return 0;
}
