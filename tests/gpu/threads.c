/* Several host threads offload at once to all devices, and share one mapped table. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 40, COUNT = 300 };
static int shared[COUNT];

static void *work(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    int own[COUNT] = {round};
#pragma omp target device(round % omp_get_num_devices()) map(to : shared) map(own)
    own[COUNT - 1] = own[0] + shared[COUNT - 1];
    EQUAL(own[COUNT - 1], round + 7);
  }
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  shared[COUNT - 1] = 7;
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return finish();
}
