/* Stands in for LLVM 23's device runtime, which no package has. A team's first thread does all of the team's work.
   This runs on the CUDA double. For AMD it needs only to link, and a twin has the look-up of indirect calls. */
#include <stdint.h>

#if defined(__NVPTX__) || defined(__AMDGCN__)
#include <gpuintrin.h>

#pragma omp begin declare target device_type(nohost)
__attribute__((used, visibility("protected"))) struct {
  uint32_t debug, device_count, device_number, dynamic_memory;
  uint64_t clock, indirect_table, indirect_size, parallelism;
} __omp_rtl_device_environment;

typedef void *ptr;
typedef void (*Combiner)(ptr buffer, int slot, ptr values);

/* As in LLVM 23's sources. */
struct LaunchEnvironment {
  ptr reduction_buffer, group_fallback;
  uint32_t teams_done;
};

[[clang::loader_uninitialized]] static __gpu_local ptr launch_environment;

int __kmpc_target_init(ptr kernel, ptr launch) {
  launch_environment = launch;
  return __gpu_thread_id_x() == 0 ? -1 : 0;
}

void __kmpc_parallel_60(ptr place, int thread, int condition, int threads, int binding, ptr body, ptr wrapper,
                        ptr shared, long count, int strictness) {
  ptr *words = shared;
  if (count != 3) __builtin_trap();
  ((void (*)(int *, int *, ptr, ptr, ptr))body)(&thread, &thread, words[0], words[1], words[2]);
}

/* Each team gets one stretch of the loop. */
void __kmpc_distribute_static_init_4(ptr place, int thread, int schedule, int *is_last, int *lower, int *upper,
                                     int *stride, int step, int chunk) {
  int count = *upper - *lower + 1, teams = (int)__gpu_num_blocks_x(), each = (count + teams - 1) / teams;
  *lower += each * (int)__gpu_block_id_x();
  if (*lower + each - 1 < *upper) *upper = *lower + each - 1;
  *stride = count;
}

/* The schedule 93 shares a loop among the threads of all teams. */
void __kmpc_for_static_init_4(ptr place, int thread, int schedule, int *is_last, int *lower, int *upper, int *stride,
                              int step, int chunk) {
  if (schedule != 93) __builtin_trap();
  *lower += (int)__gpu_block_id_x(), *stride = (int)__gpu_num_blocks_x();
}

/* Each team fills its slot of the buffer, and the last to do so combines them. */
int __kmpc_gpu_xteam_reduce_nowait(ptr place, ptr values, ptr shuffle, ptr copy, Combiner store, Combiner load,
                                   Combiner add) {
  struct LaunchEnvironment *launch = launch_environment;
  int teams = (int)__gpu_num_blocks_x();
  store(launch->reduction_buffer, (int)__gpu_block_id_x(), values);
  if (__atomic_add_fetch(&launch->teams_done, 1, __ATOMIC_RELAXED) != teams) return 0;
  load(launch->reduction_buffer, 0, values);
  for (int team = 1; team < teams; team++) add(launch->reduction_buffer, team, values);
  return 1;
}

int __kmpc_nvptx_parallel_reduce_nowait_v2(ptr place, long size, ptr values, ptr shuffle, ptr copy) { return 1; }

/* The tests have one such variable at a time in a team. */
ptr __kmpc_alloc_shared(long size) {
  [[clang::loader_uninitialized]] static __gpu_local long variable[8];
  if (size > sizeof variable) __builtin_trap();
  return (ptr)variable;
}

#define NOTHING(name, ...)                                                                                             \
  void name(__VA_ARGS__) {}
#define ZERO(type, name, ...)                                                                                          \
  type name(__VA_ARGS__) { return 0; }

NOTHING(__kmpc_target_deinit, void)
ZERO(int, __kmpc_global_thread_num, ptr)
ZERO(int, __kmpc_get_hardware_num_threads_in_block, void)
ZERO(int, __kmpc_get_warp_size, void)
ZERO(int, __kmpc_shuffle_int32, int, short, short)
ZERO(long, __kmpc_shuffle_int64, long, short, short)
NOTHING(__kmpc_barrier, ptr, int)
NOTHING(__kmpc_barrier_simple_spmd, ptr, int)
NOTHING(__kmpc_free_shared, ptr, long)
NOTHING(__kmpc_for_static_fini, ptr, int)
NOTHING(__kmpc_distribute_static_fini, ptr, int)
NOTHING(__cxa_pure_virtual, void)
ZERO(int, __kmpc_get_hardware_thread_id_in_block, void)

#elif !defined(_OPENMP)
#include "../../drivers/src/twin.c"

/* The double looks for this symbol. */
const char twin_takes_pointers = 1;
#endif

#if defined(__NVPTX__) || defined(__AMDGCN__) || !defined(_OPENMP)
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

#if defined(__NVPTX__) || defined(__AMDGCN__)
#pragma omp end declare target
#endif
