/* Threads start two devices at once. Each counts in its own element of its device's copy. */
#include "either.h"
#include <pthread.h>

enum { THREADS = 8, ROUNDS = 20 };

int counts[THREADS];
DECLARE(counts)

ROUTINE __attribute__((noinline)) static int count(int index) { return ++counts[index]; }

static pthread_barrier_t start;

static void *work(void *number) {
  int index = *(int *)number;
  pthread_barrier_wait(&start);
  USE_DEVICE(index % 2);
  for (int round = 1; round <= ROUNDS; round++) EQUAL(ON_DEVICE(count(index)), round);
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  int numbers[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (int index = 0; index < THREADS; index++) {
    numbers[index] = index;
    pthread_create(&threads[index], NULL, work, &numbers[index]);
  }
  for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
  EQUAL(counts[0], 0);
  TO_HOST(counts);
  EQUAL(counts[0], ROUNDS), EQUAL(counts[1], 0);
  return conclude_for(counts);
}
