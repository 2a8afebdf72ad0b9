/* A library whose constructor offloads in both languages, and so does it with the dynamic loader's lock held. */
#include "both.h"
#include <unistd.h>

static int on_device = 5;
#pragma omp declare target enter(on_device)

__attribute__((constructor)) static void offload_early(void) {
  // Time for other threads to get stuck on the loader, inside the runtime.
  usleep(20000);
  int data[LENGTH] = {0};
  add(OPENACC, data, 1);
  add(OPENMP, data, 1);
#pragma omp target map(data)
  data[0] += on_device;
  if (data[0] != 7) abort();
}
