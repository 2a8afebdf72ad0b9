/* A loop, one with an atomic update in each lane, and one with a reduction. */
#include "check.h"

int main(void) {
  double values[64] = {0}, sum = 0;
#pragma acc parallel loop copy(values)
  for (int i = 0; i < 64; i++) values[i] = i;
#pragma acc parallel loop copy(values)
  for (int i = 0; i < 64; i++) {
#pragma acc atomic
    values[i] *= 2;
  }
#pragma acc parallel loop copy(values) reduction(+ : sum)
  for (int i = 0; i < 64; i++) sum += values[i];
  EQUAL(sum, 63 * 64);
  return finish();
}
