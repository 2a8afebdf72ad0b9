// For ThreadSanitizer. With no argument the program is correct; an argument names a wait to leave out.
#include "check.h"
#include <pthread.h>
#include <sched.h>

enum { COUNT = 256, LARGE = 20000, THREADS = 3, ROUNDS = 30 };
static int shared[THREADS][COUNT], gate;

// Pooled memory, kernels' arguments and a shared range pass between threads and queues.
static void *work(void *argument) {
  int own = (int)(intptr_t)argument, queue = 2 * own, *large = calloc(LARGE, sizeof *large);
  for (int round = 0; round < ROUNDS; round++) {
    int small[COUNT] = {0}, sum = 0;
#pragma acc parallel loop copy(shared)
    for (int i = 0; i < COUNT; i++) shared[own][i]++;
#pragma acc enter data copyin(small, large[0 : LARGE]) async(queue)
#pragma acc parallel loop present(small, large[0 : LARGE]) async(queue)
    for (int i = 0; i < COUNT; i++) small[i] = ++large[i];
#pragma acc parallel loop present(small) reduction(+ : sum) wait(queue) async(queue + 1)
    for (int i = 0; i < COUNT; i++) sum += small[i];
#pragma acc exit data copyout(small, large[0 : LARGE]) async(queue + 1)
    if (round % 2)
      acc_wait(queue + 1);
    else
      while (!acc_async_test(queue + 1)) sched_yield();
    EQUAL(sum + small[0] + large[0], (COUNT + 2) * (round + 1));
  }
  free(large);
  return NULL;
}

static void run_threads(void) {
  pthread_t threads[THREADS];
  for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i); // NOLINT(*-int-to-ptr)
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

// Holds a queue back in a way that gives the sanitizer no order.
static void stall(int queue) {
  int *open = &gate;
#pragma acc serial deviceptr(open) async(queue)
  while (!__atomic_load_n(open, __ATOMIC_RELAXED)) continue;
}

static void race(const char *missing) {
  int *data = calloc(LARGE, sizeof *data);
  acc_copyin(data, LARGE * sizeof *data);
  stall(1);
  if (strcmp(missing, "download") == 0) {
#pragma acc update self(data[0 : LARGE]) async(1)
    EQUAL(data[5], 0);
  } else if (strcmp(missing, "upload") == 0) {
#pragma acc update device(data[0 : LARGE]) async(1)
    data[5] = 1;
#pragma acc serial async(1)
    {
    }
  } else {
    stall(2);
    for (int queue = 1; queue <= 2; queue++) {
#pragma acc serial present(data[0 : LARGE]) firstprivate(queue) async(queue)
      for (int i = 0; i < LARGE; i++) data[i] = queue;
    }
  }
  __atomic_store_n(&gate, 1, __ATOMIC_RELAXED);
  acc_wait_all();
  acc_delete(data, LARGE * sizeof *data);
  free(data);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    race(argv[1]);
  } else {
    run_threads();
    // The queues' threads have ended with those that started them.
    run_threads();
    EQUAL(shared[THREADS - 1][0], 2 * ROUNDS);
  }
  return finish();
}
