/* Forks argv[1] times while other threads offload. Each child offloads too, and leaves the parent's data alone. */
#include "both.h"
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4 };

static atomic_int is_done;

static void *work(void *thread) {
  int data[LENGTH] = {0}, rounds = 0;
  for (; !is_done; rounds++) {
    add(language_for("both", (long)thread), data, 1);
    omp_target_free(omp_target_alloc(64, 0), 0);
  }
  EQUAL(data[0], rounds);
  return NULL;
}

static int child(int *resident) {
  alarm(60);
  int fresh[LENGTH] = {0};
  add(OPENMP, fresh, 1), add(OPENACC, fresh, 1);
  add(OPENMP, resident, 10), add(OPENACC, resident, 10);
#pragma omp target update from(resident[0 : LENGTH])
  EQUAL(fresh[0], 2), EQUAL(resident[0], 21);
  return failures;
}

int main(int argc, char **argv) {
  pthread_t threads[THREADS];
  int resident[LENGTH] = {0};
#pragma omp target data map(resident)
  {
    add(OPENACC, resident, 1);
    start_threads(threads, THREADS, work);
    for (long round = strtol(argv[1], NULL, 10); round > 0 && !failures; round--) {
      int status = -1;
      if (fork() == 0) exit(child(resident));
      wait(&status);
      EQUAL(status, 0);
    }
    is_done = 1;
    join_threads(threads, THREADS);
  }
  EQUAL(resident[0], 1);
  return finish();
}
