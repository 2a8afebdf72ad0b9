/* 64 threads make their first call at once. With a library as a second argument, one more is opening that meanwhile. */
#include "both.h"

enum { THREADS = 64 };

static pthread_barrier_t start;
static const char *languages;

static void *work(void *thread) {
  int data[LENGTH] = {1};
  pthread_barrier_wait(&start);
  add(language_for(languages, (long)thread), data, 2);
  EQUAL(data[0], 3);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t threads[THREADS];
  languages = argv[1];
  pthread_barrier_init(&start, NULL, THREADS + 1);
  start_threads(threads, THREADS, work);
  pthread_barrier_wait(&start);
  if (argc > 2) CHECK(dlopen(argv[2], RTLD_NOW) != NULL);
  join_threads(threads, THREADS);
  return conclude("__tgt_target_kernel");
}
