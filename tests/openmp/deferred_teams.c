/* A nowait region without teams runs on one of libomp's helper threads, but must not share its work with the others. */
#include "check.h"

static void spin(int turns) {
  for (volatile int turn = 0; turn < turns; turn++) {
  }
}

/* libomp makes each task while the regions before it run. */
static void long_chain(void) {
  long total = 0;
  for (int i = 0; i < 2000; i++) {
#pragma omp target map(total) nowait depend(inout : total)
    {
      spin(5000);
      total++;
    }
    spin(5000);
  }
#pragma omp taskwait
  EQUAL(total, 2000);
}

static void own_team(void) {
  int iterations = 0, threads = 0, number = -1, inner = -1, tasks = 0;
#pragma omp target map(iterations) nowait
  {
#pragma omp for
    for (int i = 0; i < 30; i++) iterations++;
  }
#pragma omp taskwait
#pragma omp target map(threads) nowait
  threads = omp_get_num_threads();
#pragma omp taskwait
#pragma omp target map(number) nowait
  number = omp_get_thread_num();
#pragma omp taskwait
#pragma omp target map(tasks) nowait
  for (int i = 0; i < 10; i++) {
#pragma omp task shared(tasks)
    tasks++;
  }
#pragma omp taskwait
  EQUAL(iterations, 30), EQUAL(threads, 1), EQUAL(number, 0), EQUAL(tasks, 10);

  /* Its first question comes from inside a parallel region, and its second from outside. */
  threads = 0;
#pragma omp target map(inner, threads) nowait
  {
#pragma omp parallel
    if (omp_get_thread_num() == 0) inner = omp_get_level();
    threads = omp_get_num_threads();
  }
#pragma omp taskwait
  CHECK(inner > 0), EQUAL(threads, 1);

#pragma omp target teams distribute parallel for num_teams(1) reduction(+ : iterations) nowait
  for (int i = 0; i < 30; i++) iterations++;
#pragma omp taskwait
  EQUAL(iterations, 60);
}

int main(void) {
  own_team();
  long_chain();
  return finish();
}
