/* The part of clang's device runtime that a twin needs: the routines that read what the host runtime wrote. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct {
  uint32_t debug, device_count, device_number, dynamic_memory;
  uint64_t clock, indirect_table, indirect_size, parallelism;
} __omp_rtl_device_environment;

int omp_get_device_num(void) { return (int)__omp_rtl_device_environment.device_number; }
int omp_get_num_devices(void) { return (int)__omp_rtl_device_environment.device_count; }
int omp_is_initial_device(void) { return 0; }

/* The compiler calls this before each call through a pointer. A GPU cannot run the host's code, so neither may a twin.
 */
void __sanitizer_cov_trace_pc_indir(void *callee) {
  Dl_info object;
  if (dladdr(callee, &object) && strstr(object.dli_fname, "/proc/self/fd/./")) return;
  fprintf(stderr, "driver double: a kernel calls %p, which is no function of the device\n", callee);
  _exit(86);
}

void __sanitizer_cov_trace_pc(void) {}
