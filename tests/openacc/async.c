/* Queues run beside the host and each other, and wait when they are told to. */
#include "check.h"
#include <sys/wait.h>
#include <unistd.h>

enum { N = 16 };

/* A kernel holds up its queue until the host opens its gate. The address is a number, so it stays the host's. */
static void stall(int queue, volatile int *gate) {
  uintptr_t address = (uintptr_t)gate;
#pragma acc parallel async(queue)
  while (!*(volatile int *)address) { // NOLINT(performance-no-int-to-ptr)
  }
}

static void overlap(void) {
  volatile int gate = 0;
  int a[N] = {1}, b[N] = {1}, queues[] = {acc_async_sync, 1, 2};
#pragma acc data copy(a, b)
  {
    stall(1, &gate);
#pragma acc parallel async(1)
    a[0] = 2;
#pragma acc parallel async(2)
    b[0] = 3;
    EQUAL(acc_wait_any(3, queues), 2), EQUAL(acc_wait_any(1, queues), -1);
#pragma acc parallel async(2) wait(1)
    b[0] *= a[0];
#pragma acc wait(2) async(3)
#pragma acc update self(b) async(3)
    CHECK(!acc_async_test(1) && !acc_async_test(2) && !acc_async_test_device(3, 0) && acc_async_test(4));
    CHECK(!acc_async_test_all() && acc_async_test_all_device(1));
    gate = 1;
#pragma acc wait(9, 8, 7, 6, 5, 3)
    EQUAL(b[0], 6), CHECK(acc_async_test_all());
  }
}

/* The host changes everything that the kernels were given before they start. */
static void arguments(void) {
  volatile int gate = 0;
  int seen[N] = {0}, sum = 0, chained[N] = {0};
  stall(1, &gate);
#pragma acc data copy(seen)
  {
    for (int i = 0; i < 4; i++) {
      int small[N] = {10 * i};
#pragma acc parallel async(1) firstprivate(small)
      seen[i] = i + small[0];
#pragma acc serial async(1)
      seen[4 + i] = i;
#pragma acc parallel loop async(1) reduction(+ : sum)
      for (int j = 0; j < N; j++) sum += i;
#pragma acc parallel async(1) copy(chained)
      chained[0] += i;
    }
#pragma acc parallel async(1) copyin(sum)
    seen[8] = sum;
    EQUAL(sum, 0);
    gate = 1;
#pragma acc wait
  }
  for (int i = 0; i < 4; i++) EQUAL(seen[i], 11 * i), EQUAL(seen[4 + i], i);
  EQUAL(sum, 6 * N), EQUAL(seen[8], 6 * N), EQUAL(chained[0], 6);

  int result = 0;
#pragma acc kernels async(1)
  result = sum;
  acc_wait(1);
  EQUAL(result, 6 * N);
}

static void defaults(void) {
  volatile int gate = 0;
  int first = acc_get_default_async(), counts[200] = {0}, wrong = 0;
  acc_set_default_async(5);
  stall(acc_async_noval, &gate);
  CHECK(first >= 0 && acc_get_default_async() == 5 && !acc_async_test(5) && acc_async_test(first));
  gate = 1;
  acc_set_default_async(acc_async_default);
  EQUAL(acc_get_default_async(), first);

  /* More queues than there are threads for. The end of the region waits for the kernels that use its data. */
#pragma acc data copy(counts)
  for (int i = 0; i < 400; i++) {
#pragma acc parallel async(i % 200)
    counts[i % 200]++;
  }
  for (int i = 0; i < 200; i++) wrong += counts[i] != 2;
  EQUAL(wrong, 0);
}

static void child_can_exit(void) {
  volatile int gate = 0;
  int status = -1;
  stall(1, &gate);
  if (fork() == 0) {
    alarm(60);
    exit(0);
  }
  wait(&status);
  gate = 1;
  acc_wait(1);
  EQUAL(status, 0);
}

int main(void) {
  child_can_exit();
  overlap();
  arguments();
  defaults();
  return finish();
}
