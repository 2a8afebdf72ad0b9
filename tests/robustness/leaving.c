/* Offloads from an exit handler, and returns from main while threads and queues still have work. */
#include "both.h"
#include <unistd.h>

void acc_copyin_async(void *data, size_t bytes, int queue);

static void *work(void *thread) {
  for (int data[LENGTH] = {0};;) add(language_for("both", (long)thread), data, 0);
}

static void offload_late(void) {
  int data[LENGTH] = {0};
  add(OPENMP, data, 1), add(OPENACC, data, 1);
  printf("late: %d\n", data[0]);
}

int main(void) {
  static char large[16 << 20];
  pthread_t threads[2];
  atexit(offload_late);
  start_threads(threads, 2, work);
  usleep(5000);
  int status = finish();
  acc_copyin_async(large, sizeof large, 7);
  return status;
}
