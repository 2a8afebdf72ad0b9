/* A league of one team has one thread until a parallel region starts. libomp counts the threads that it has kept ready,
 * and so would leave part of a worksharing loop undone. */
#include "check.h"
#include <unistd.h>

static void initial_thread(void) {
  int threads = 0, iterations = 0;
#pragma omp target teams distribute map(threads, iterations)
  for (int i = 0; i < 1; i++) {
    threads = omp_get_num_threads();
#pragma omp parallel for reduction(+ : iterations)
    for (int j = 0; j < 30; j++) iterations++;
  }
  EQUAL(threads, 1), EQUAL(iterations, 30);

#pragma omp target teams thread_limit(1) map(threads)
#pragma omp parallel
#pragma omp parallel num_threads(2)
  threads = omp_get_num_threads();
  EQUAL(threads, 1);
}

#pragma omp begin declare target
static void wait_for_host(int *started, const int *may_end) {
  __atomic_fetch_add(started, 1, __ATOMIC_SEQ_CST);
  while (!__atomic_load_n(may_end, __ATOMIC_SEQ_CST)) usleep(1000);
}
#pragma omp end declare target

/* libomp fails an assertion if it makes a target task while all its helpers are in teams of their own. */
static void busy_helpers(void) {
  int flags[2] = {0}, *started = &flags[0], *may_end = &flags[1];
  for (int region = 0; region < 8; region++) {
    if (region % 2) {
#pragma omp target teams distribute parallel for is_device_ptr(started, may_end) nowait
      for (int i = 0; i < 1; i++) wait_for_host(started, may_end);
    } else {
#pragma omp target parallel for is_device_ptr(started, may_end) num_threads(2) nowait
      for (int i = 0; i < 1; i++) wait_for_host(started, may_end);
    }
    for (int wait = 0; region < 7 && wait < 1000 && __atomic_load_n(started, __ATOMIC_SEQ_CST) <= region; wait++)
      usleep(1000);
  }
  __atomic_store_n(may_end, 1, __ATOMIC_SEQ_CST);
#pragma omp taskwait
  EQUAL(*started, 8);
}

/* Each argument arrives, in a register or on the stack. */
static void many_arguments(void) {
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, digits[2] = {0};
#pragma omp target teams distribute parallel for map(digits)
  for (int i = 0; i < 2; i++) digits[i] = ((((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f) * 10 + g) * 10 + h;
  EQUAL(digits[0], 12345678), EQUAL(digits[1], 12345678);
}

int main(void) {
  initial_thread(), busy_helpers(), many_arguments();
  return finish();
}
