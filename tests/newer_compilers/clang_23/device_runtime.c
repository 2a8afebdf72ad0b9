/* Stands in for LLVM 23's device runtime, which no package has. A driver's double runs none of a GPU's code, so that
   needs only to link. A twin does run, and searches the table of indirect calls as the real runtime does. */
#include <stdint.h>

#if defined(__NVPTX__) || defined(__AMDGCN__)
#pragma omp begin declare target device_type(nohost)
__attribute__((used, visibility("protected"))) uint64_t __omp_rtl_device_environment[6];

#define NOTHING(name, ...)                                                                                             \
  void name(__VA_ARGS__) {}
#define ZERO(type, name, ...)                                                                                          \
  type name(__VA_ARGS__) { return 0; }
typedef void *ptr;

ZERO(int, __kmpc_target_init, ptr, ptr)
NOTHING(__kmpc_target_deinit, void)
ZERO(int, __kmpc_global_thread_num, ptr)
ZERO(int, __kmpc_get_hardware_thread_id_in_block, void)
ZERO(int, __kmpc_get_hardware_num_threads_in_block, void)
ZERO(int, __kmpc_get_warp_size, void)
ZERO(int, __kmpc_shuffle_int32, int, short, short)
ZERO(long, __kmpc_shuffle_int64, long, short, short)
NOTHING(__kmpc_barrier, ptr, int)
ZERO(ptr, __kmpc_alloc_shared, long)
NOTHING(__kmpc_free_shared, ptr, long)
NOTHING(__kmpc_for_static_init_4, ptr, int, int, ptr, ptr, ptr, ptr, int, int)
NOTHING(__kmpc_distribute_static_init_4, ptr, int, int, ptr, ptr, ptr, ptr, int, int)
NOTHING(__kmpc_for_static_fini, ptr, int)
NOTHING(__kmpc_distribute_static_fini, ptr, int)
NOTHING(__kmpc_parallel_60, ptr, int, int, int, int, ptr, ptr, ptr, long, int)
ZERO(int, __kmpc_nvptx_parallel_reduce_nowait_v2, ptr, long, ptr, ptr, ptr)
ZERO(int, __kmpc_gpu_xteam_reduce_nowait, ptr, ptr, ptr, ptr, ptr, ptr, ptr)
ZERO(ptr, __llvm_omp_indirect_call_lookup, ptr)
NOTHING(__cxa_pure_virtual, void)
#pragma omp end declare target

#elif !defined(_OPENMP)
#include "../../drivers/src/twin.c"

/* The double looks for this symbol. */
const char twin_takes_pointers = 1;

uintptr_t __llvm_omp_indirect_call_lookup(uintptr_t host) {
  const uintptr_t (*table)[2] = (const uintptr_t (*)[2])__omp_rtl_device_environment.indirect_table;
  for (uint64_t low = 0, high = __omp_rtl_device_environment.indirect_size; low < high;) {
    uint64_t middle = (low + high) / 2;
    if (table[middle][0] == host) return table[middle][1];
    if (table[middle][0] < host) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return host;
}
#endif
