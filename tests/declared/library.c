/* A declared variable and a routine, for kernels here and in other objects. */
#include "either.h"

#ifndef FIRST
#define FIRST 1
#endif

int counts[5] = {FIRST};
DECLARE(counts)

ROUTINE __attribute__((noinline)) int count(int index) { return ++counts[index]; }

int count_on_device(void) { return (int)ON_DEVICE(count(0)); }

int fetch(void) {
  TO_HOST(counts);
  return counts[0];
}
