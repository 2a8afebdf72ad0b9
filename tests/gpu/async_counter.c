/* gcc passes a scalar that is declared inside a `data` construct as `copy`. Its copy back must not undo the host's
   later changes, nor may a kernel see those. */
#include "check.h"

enum { BLOCKS = 20, COUNT = 64 };

int main(void) {
  static int values[BLOCKS][COUNT];
  int rounds = 0, wrong = 0;
#pragma acc data copy(values)
  {
    for (int block = 0; block < BLOCKS; block++, rounds++) {
#pragma acc parallel loop num_gangs(2) async(block % 4)
      for (int i = 0; i < COUNT; i++) values[block][i] += block + 1;
    }
#pragma acc wait
  }
  for (int block = 0; block < BLOCKS; block++) wrong += values[block][COUNT - 1] != block + 1;
  EQUAL(rounds, BLOCKS), EQUAL(wrong, 0);
  return finish();
}
