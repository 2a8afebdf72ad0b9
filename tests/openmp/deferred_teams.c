/* A nowait region without teams runs on one of libomp's helper threads, but must not share its work with the others. */
#include "check.h"
#include <unistd.h>

/* libomp makes a target task while each of its seven working helpers is in a region. A CPU kernel can reach the flags.
 */
static void busy_helpers(void) {
  int flags[2] = {0}, *started = &flags[0], *may_end = &flags[1];
  for (int region = 0; region < 8; region++) {
#pragma omp target is_device_ptr(started, may_end) nowait
    {
      __atomic_fetch_add(started, 1, __ATOMIC_SEQ_CST);
      while (!__atomic_load_n(may_end, __ATOMIC_SEQ_CST)) usleep(1000);
    }
    for (int wait = 0; region < 7 && wait < 1000 && __atomic_load_n(started, __ATOMIC_SEQ_CST) <= region; wait++)
      usleep(1000);
  }
  __atomic_store_n(may_end, 1, __ATOMIC_SEQ_CST);
#pragma omp taskwait
  EQUAL(*started, 8);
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

#pragma omp target teams distribute parallel for num_teams(1) map(iterations) nowait
  for (int i = 0; i < 30; i++) __atomic_fetch_add(&iterations, 1, __ATOMIC_RELAXED);
#pragma omp taskwait
  EQUAL(iterations, 60);
}

int main(void) {
  own_team();
  busy_helpers();
  return finish();
}
