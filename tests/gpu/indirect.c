/* Calls through host function pointers, which the device looks up in a table. */
#include "check.h"

int twice(int value) { return 2 * value; }
int square(int value) { return value * value; }
int negate(int value) { return -value; }
#pragma omp declare target enter(square, negate, twice) indirect

static int on_device(int (*function)(int), int value) {
#pragma omp target map(value) firstprivate(function)
  value = function(value);
  return value;
}

int main(void) {
  EQUAL(on_device(twice, 7), 14), EQUAL(on_device(square, 7), 49), EQUAL(on_device(negate, 7), -7);
  return finish();
}
