/* One of many libraries, for either language. Its step is a variable that lives on the device. */
static int plugin_step[1] = {1};
#ifdef _OPENACC
#include <openacc.h>
#ifndef UNDECLARED
#pragma acc declare copyin(plugin_step)
#endif
#else
#include <omp.h>
#pragma omp declare target enter(plugin_step)
#endif

int plugin_add(int value, int device) {
  int values[4] = {value};
#ifdef _OPENACC
  acc_set_device_num(device, acc_device_not_host);
  if (!acc_is_present(plugin_step, sizeof plugin_step)) return -1;
#pragma acc serial copy(values)
#else
  omp_set_default_device(device);
#pragma omp target map(values)
#endif
  values[0] += plugin_step[0];
  return values[0];
}

#ifdef EAGER
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void offload_early(void) {
  // Time for another thread to get stuck on the loader.
  usleep(30000);
  if (plugin_add(1, 0) != 2) abort();
}
#endif
