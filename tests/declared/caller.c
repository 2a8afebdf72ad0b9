/* A plugin whose kernel calls the routine of library.c through a pointer. */
#include "either.h"

__attribute__((noinline)) static int call(uintptr_t hidden) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): as a number, it is not mapped.
  int (*volatile function)(int) = (int (*)(int))~hidden;
  return function ? function(0) : 0;
}

int call_nothing(void) {
  volatile uintptr_t hidden = UINTPTR_MAX;
  return (int)ON_DEVICE(call(hidden));
}

/* Returns the library's count, as the host then has it. */
int call_count(void) {
  void *library = dlopen(getenv("LIBRARY"), RTLD_NOW);
  int (*fetch)(void) = (int (*)(void))dlsym(library, "fetch");
  uintptr_t hidden = ~(uintptr_t)dlsym(library, "count");
  fetch();
  ON_DEVICE(call(hidden));
  return fetch();
}
