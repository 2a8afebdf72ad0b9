/* 48 KiB of dynamic shared memory, beside a kernel's own, is more than CUDA gives unasked. */
#include "check.h"

static void use(int bytes) {
  int last = 0;
#pragma omp target teams num_teams(1) thread_limit(32) ompx_dyn_cgroup_mem(bytes) map(last)
  {
    volatile int own[64];
#pragma omp allocate(own) allocator(omp_pteam_mem_alloc)
#pragma omp parallel num_threads(1)
    own[63] = bytes;
    last = own[63];
#ifdef __NVPTX__
    volatile int *shared = llvm_omp_target_dynamic_shared_alloc();
    shared[bytes / 4 - 1] = last;
    last = shared[bytes / 4 - 1];
#endif
  }
  EQUAL(last, bytes);
}

int main(void) {
  for (int round = 0; round < 3; round++) use(1024), use(48 << 10), use(64 << 10);
  return finish();
}
