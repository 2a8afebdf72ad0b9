/* A host without OpenMP first uses one library while it is opening another, whose constructor offloads. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"
#include <pthread.h>
#include <unistd.h>

static void *use(void *library) {
  int (*add)(int, int) = (int (*)(int, int))dlsym(library, "plugin_add");
  usleep(10000);
  EQUAL(add(1, 0), 2);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t thread;
  alarm(20);
  EQUAL(pthread_create(&thread, NULL, use, dlopen(argv[1], RTLD_NOW)), 0);
  usleep(2000);
  CHECK(dlopen(argv[argc - 1], RTLD_NOW));
  pthread_join(thread, NULL);
  return conclude("__tgt_target_kernel");
}
