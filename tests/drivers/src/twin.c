/* The part of clang's device runtime that a twin needs: the routines that read what the host runtime wrote. */
#include <stdint.h>

struct {
  uint32_t debug, device_count, device_number, dynamic_memory;
  uint64_t clock, indirect_table, indirect_size, parallelism;
} __omp_rtl_device_environment;

int omp_get_device_num(void) { return (int)__omp_rtl_device_environment.device_number; }
int omp_get_num_devices(void) { return (int)__omp_rtl_device_environment.device_count; }
int omp_is_initial_device(void) { return 0; }
