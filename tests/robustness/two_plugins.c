/* A host without OpenMP first uses one library while it is opening another, whose constructor offloads. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"
#include <pthread.h>
#include <unistd.h>

static int (*add)(int, int);

static void *use(void *unused) {
  usleep(10000);
  EQUAL(add(1, 0), 2);
  return unused;
}

int main(int argc, char **argv) {
  pthread_t thread;
  alarm(20);
  add = (int (*)(int, int))dlsym(dlopen(argv[1], RTLD_NOW), "plugin_add");
  EQUAL(pthread_create(&thread, NULL, use, NULL), 0);
  CHECK(dlopen(argv[argc - 1], RTLD_NOW));
  pthread_join(thread, NULL);
  return conclude("__tgt_target_kernel");
}
