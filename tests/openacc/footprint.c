/* A repeated blocking construct allocates no host memory. */
#include "heap.h"

static long first[64], second[64];

static void arrays(void) {
  long step = 1;
#pragma acc parallel copy(first) copyin(second) firstprivate(step)
  first[0] += second[0] + step;
}

int main(void) {
  EQUAL(allocations_in(arrays), 0);
  CHECK(allocations > 0);
#pragma acc data copy(first, second)
  EQUAL(allocations_in(arrays), 0);
  EQUAL(first[0], 2006);
  return finish();
}
