// clang's half of mixed.f90.
#include <omp.h>

#pragma omp begin declare target
void list_in_order(int *order, int *next);

// The region has more variables than fit in registers.
void count_threads_by_team(int *counts) {
  int a = 1, b = 2, c = 3, d = 4, e = 5;
#pragma omp parallel num_threads(8)
#pragma omp atomic
  counts[omp_get_team_num()] += a + b + c + d + e;
}
#pragma omp end declare target

void run_clangs_kernel(int *order) {
  int next = 0;
#pragma omp target parallel num_threads(3) map(from : order[0 : 30]) map(next)
  list_in_order(order, &next);
}
