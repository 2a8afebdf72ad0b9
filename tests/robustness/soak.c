/* Threads use both languages on shared and private data for argv[1] seconds. Results must be right, and memory flat. */
#include "both.h"
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 4 };

static atomic_int is_done;
static atomic_long constructs;
static int shared[LENGTH] = {7};

static void *work(void *thread) {
  unsigned seed = (unsigned)(long)thread;
  int device = (int)((long)thread % 2), expected = 0, data[LENGTH] = {0};
  omp_set_default_device(device), openacc_choose(device);
  while (!is_done) {
    int steps = 1 + rand_r(&seed) % 8, *block = calloc(1 + rand_r(&seed) % 5000, sizeof *block), seen = 0;
#pragma omp target data map(data) if (steps % 2)
    for (int step = 0; step < steps; step++) add((language)(rand_r(&seed) % 2), data, 1);
#pragma omp target map(to : shared) map(block[0 : 1], seen) nowait
    seen = shared[0] + (*block = 1);
#pragma omp taskwait
    EQUAL(data[LENGTH - 1], expected += steps), EQUAL(seen + *block, 9);
    free(block);
    constructs += steps + 2;
    // It keeps the trace of a long run to a size that can be checked.
    usleep(1000);
  }
  return NULL;
}

/* Without the pages of files, such as the trace's. */
static long private_kibibytes(void) {
  char line[200];
  long size = -1;
  FILE *status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status))
    if (strncmp(line, "RssAnon:", 8) == 0) size = strtol(line + 8, NULL, 10);
  if (status) fclose(status);
  return size;
}

int main(int argc, char **argv) {
  pthread_t threads[THREADS];
  unsigned seconds = (unsigned)strtol(argv[1], NULL, 10);
  start_threads(threads, THREADS, work);
  sleep(1 + seconds / 10);
  long early = private_kibibytes();
  sleep(seconds - 1 - seconds / 10);
  long late = private_kibibytes();
  is_done = 1;
  join_threads(threads, THREADS);
  printf("%ld constructs; %ld KiB early and %ld KiB late\n", (long)constructs, early, late);
  CHECK(early > 0 && late - early < 1024);
  return finish();
}
