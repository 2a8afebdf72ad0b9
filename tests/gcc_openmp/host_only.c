/* Only host parallelism. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int sum = 0;
  omp_set_num_teams(3), omp_set_teams_thread_limit(2), omp_set_default_device(7);
#pragma omp teams reduction(+ : sum)
#pragma omp parallel num_threads(4) reduction(+ : sum)
  sum += omp_is_initial_device() + 10 * omp_get_default_device();
  printf("%d %d %d\n", sum, omp_get_max_teams(), omp_pause_resource(omp_pause_soft, omp_get_initial_device()));
}
