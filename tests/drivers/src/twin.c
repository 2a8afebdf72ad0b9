/* The part of clang's device runtime that a twin needs: the routines that read what the host runtime wrote. */
#include <stdint.h>
#include <stdio.h>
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
  extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));
  if ((uintptr_t)__ehdr_start <= (uintptr_t)callee && (uintptr_t)callee < (uintptr_t)_end) return;
  fprintf(stderr, "driver double: a kernel calls %p, which is no function of the device\n", callee);
  _exit(86);
}

void __sanitizer_cov_trace_pc(void) {}
