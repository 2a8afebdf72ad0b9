/* Copies that are large enough for several threads, with an odd start and length. The argument `pinned` has them use
   pinned memory. */
#include "check.h"

enum { BYTES = (33 << 20) + 12345, GUARD = 4096 + 3, MARK = 0xee };

void *llvm_omp_target_alloc_host(size_t size, int device);

static unsigned char pattern(size_t index) { return (unsigned char)(index + (index >> 8) + (index >> 20)); }

int main(int argc, char **argv) {
  const size_t size = BYTES + 2 * GUARD;
  unsigned char *block = argc > 1 ? llvm_omp_target_alloc_host(size, 0) : malloc(size), *data = block + GUARD;
  memset(block, MARK, size);
  for (size_t i = 0; i < BYTES; i++) data[i] = pattern(i);
#pragma omp target enter data map(to : data[0 : BYTES])
  memset(data, 0, BYTES);
  int last = -1;
#pragma omp target map(last)
  last = data[BYTES - 1]++;
#pragma omp target exit data map(from : data[0 : BYTES])
  EQUAL(last, pattern(BYTES - 1));
  data[BYTES - 1]--;
  size_t wrong = 0;
  for (size_t i = 0; i < BYTES; i++) wrong += data[i] != pattern(i);
  for (size_t i = 0; i < GUARD; i++) wrong += block[i] != MARK || data[BYTES + i] != MARK;
  EQUAL(wrong, 0);
  return finish();
}
