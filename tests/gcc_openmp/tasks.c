/* Regions among the host's tasks, loops and threadprivate data. */
#include "check.h"

static int own;
#pragma omp threadprivate(own)

static void dependences(void) {
  int x = 0, results[8] = {0};
#pragma omp target enter data map(to : x) nowait depend(out : x)
#pragma omp target map(alloc : x) nowait depend(inout : x)
  x = 5;
#pragma omp target update from(x) nowait depend(inout : x)
#pragma omp task depend(inout : x) shared(x)
  x *= 2;
#pragma omp target update to(x) depend(inout : x)
  /* Each deferred region has the values of the moment at which it was met. */
  for (int index = 0; index < 8; index++) {
    int values[100] = {index};
#pragma omp target map(results[index : 1]) map(alloc : x) firstprivate(values) nowait depend(inout : x)
    results[index] = x + values[0];
    values[0] = -1;
  }
#pragma omp target exit data map(from : x) nowait depend(inout : x)
#pragma omp taskwait
  for (int index = 0; index < 8; index++) EQUAL(results[index], 10 + index);
  CHECK(!PRESENT(&x));
}

/* Neither loop is in a parallel region of its own. */
static void orphaned_loops(int threads) {
  static int sum;
#pragma omp single
  sum = 0;
#pragma omp for schedule(dynamic) reduction(+ : sum)
  for (int outer = 0; outer < 4; outer++) {
    int inner = 0, tasks = 0, team = 0;
#pragma omp target map(inner, tasks, team)
    {
#pragma omp for schedule(dynamic)
      for (int i = 0; i < 10; i++) inner++;
#pragma omp task shared(tasks)
      tasks++;
      team = omp_get_num_threads();
    }
    sum += inner + tasks + team;
  }
  EQUAL(sum, 48), EQUAL(omp_get_num_threads(), threads);
#pragma omp barrier
}

int main(void) {
  dependences();
  orphaned_loops(1);
  for (int threads = 1; threads <= 3; threads++) {
#pragma omp parallel num_threads(threads)
    {
#pragma omp single
      dependences();
      orphaned_loops(threads);
      own = 10 + omp_get_thread_num();
    }
  }
#pragma omp target parallel num_threads(2)
  (void)omp_get_thread_num();
#pragma omp parallel num_threads(3)
  EQUAL(own, 10 + omp_get_thread_num());
  return finish();
}
