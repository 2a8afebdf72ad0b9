/* Its kernels use the variable and the routine of library.c. It is a program, or a plugin with PLUGIN. */
#include "either.h"

extern int counts[5];
DECLARE(counts)
ROUTINE int count(int index);
int count_on_device(void);

#ifdef ORDINARY
static int step;
static int read_step(void) { return step; }
#endif

int use(void) {
#ifdef ORDINARY
  step = 1;
  EQUAL(ON_DEVICE(read_step()), 1);
#endif
  return (int)ON_DEVICE(count(0) + 100 * counts[1]);
}

#ifndef PLUGIN
int main(void) {
  counts[0] = 50;
  EQUAL(use(), 2), EQUAL(count_on_device(), 3), EQUAL(counts[0], 50);
  TO_HOST(counts);
  EQUAL(counts[0], 3);
  counts[1] = 7;
  TO_DEVICE(counts);
  EQUAL(use(), 704);
  return conclude_for(counts);
}
#endif
