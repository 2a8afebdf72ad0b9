/* A kernel asks the host for memory, in the slabs of LLVM's malloc. The argument is how many bytes are too many. */
#include "rpc_client.h"

enum { SLAB = 2 << 20, THREADS = 4, ROUNDS = 20 };

int main(int argc, char **argv) {
  uint64_t too_many = argc > 1 ? strtoull(argv[1], NULL, 0) : 1ull << 40;
  for (int pass = 0; pass < 2; pass++) {
    uintptr_t blocks[THREADS];
    int wrong = 0;
#pragma omp target parallel for num_threads(THREADS) map(from : blocks) reduction(+ : wrong)
    for (int i = 0; i < THREADS; i++) {
      // Freeing must not wait for this kernel, and neither must running out of memory.
      for (int round = 0; round < ROUNDS; round++) {
        uintptr_t block = remote(MALLOC, round % 2 ? SLAB : 100, 0, 0);
        wrong += !block;
        post(LIBC(FREE), block);
      }
      wrong += remote(MALLOC, too_many, 0, 0) || remote(MALLOC, -1, 0, 0);
      blocks[i] = remote(MALLOC, (uint64_t)(i + 1) * SLAB, 0, 0);
    }
    EQUAL(wrong, 0);
    for (int i = 0; i < THREADS; i++) CHECK(blocks[i] && blocks[i] % SLAB == 0);
#pragma omp target map(wrong)
    {
      char **bytes = (char **)blocks;
      for (int i = 0; i < THREADS; i++) bytes[i][0] = bytes[i][(i + 1) * SLAB - 1] = (char)i;
      for (int i = 0; i < THREADS; i++) wrong += bytes[i][0] != i, post(LIBC(FREE), blocks[i]);
    }
    EQUAL(wrong, 0);
  }
  return finish();
}
