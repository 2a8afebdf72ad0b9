// What was registered before the first use of a device offloads as the program exits.
#include "driver.h"
#include <unistd.h>

constexpr int COUNT = 8;

static void map(int *data) {
#ifdef _OPENACC
#pragma acc enter data copyin(data[ : COUNT])
#else
#pragma omp target enter data map(to : data[ : COUNT])
#endif
}

static void add_and_unmap(int *data) {
#ifdef _OPENACC
#pragma acc serial present(data[ : COUNT])
#else
#pragma omp target thread_limit(1)
#endif
  for (int i = 0; i < COUNT; i++) data[i] += i;
  data[COUNT - 1] = -1;
#ifdef _OPENACC
#pragma acc exit data copyout(data[ : COUNT])
#else
#pragma omp target exit data map(from : data[ : COUNT])
#endif
}

static void offload_in(const char *place, int *mapped) {
  int fresh[COUNT] = {};
  map(fresh);
  add_and_unmap(mapped ? mapped : fresh);
  int last = (mapped ? mapped : fresh)[COUNT - 1];
  printf("%s %d\n", place, last);
  if (mapped) add_and_unmap(fresh);
}

static struct Container {
  int data[COUNT] = {};
  bool is_in_use = false, is_mapped = false;
  ~Container() {
    if (is_in_use) offload_in("destructor", is_mapped ? data : nullptr);
  }
} container;

int main(int argc, char **argv) {
  const char *first_use = argc > 1 ? argv[1] : "main";
  container.is_in_use = true;
  atexit([] { offload_in("handler", nullptr); });
  if (strcmp(first_use, "nowhere") == 0) _exit(0);
#ifdef WITH_DRIVER
  CALL(DRIVER(cuInit, hipInit), 0, 0, 0, 0);
#endif
  if (strcmp(first_use, "main") == 0) map(container.data), container.is_mapped = true;
}
