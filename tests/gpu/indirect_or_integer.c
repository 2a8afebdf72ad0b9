/* Built without -pie, so that a function's address is a number that data can hold by chance. */
#include "check.h"

int twice(int value) { return 2 * value; }
#pragma omp declare target enter(twice) indirect

int main(void) {
  int (*function)(int) = twice, result = 0;
  uintptr_t number = (uintptr_t)twice, numbers[1] = {number};
#pragma omp target map(numbers) map(from : result) firstprivate(number)
  numbers[0] += number, result = function(7);
  CHECK(numbers[0] == 2 * number), EQUAL(result, 14);
  return finish();
}
