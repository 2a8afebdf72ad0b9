/* One thread's first use of OpenMP is a host routine, while another's is a construct.

   Built with -DIN_LIBRARY, the construct is in the library that the argument names, which the second thread opens. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

static pthread_barrier_t start;

static void *ask(void *unused) {
  pthread_barrier_wait(&start);
  CHECK(omp_get_max_threads() > 0);
  return unused;
}

int main(int argc, char **argv) {
  pthread_t thread;
  alarm(20);
  pthread_barrier_init(&start, NULL, 2);
  EQUAL(pthread_create(&thread, NULL, ask, NULL), 0);
  pthread_barrier_wait(&start);
  int value = 1;
#ifdef IN_LIBRARY
  value = ((int (*)(int, int))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "plugin_add"))(value, 0);
#else
#pragma omp target map(value)
  value++;
#endif
  EQUAL(value, 2);
  pthread_join(thread, NULL);
  return conclude("__tgt_target_kernel");
}
