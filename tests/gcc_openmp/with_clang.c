/* clang's part of a program. gcc's is linked in, or is the library that the argument names. */
#include "check.h"

int add_one(int *values, int count, int device) __attribute__((weak));

int main(int count, char **arguments) {
  int values[8] = {0}, (*add)(int *, int, int) = add_one;
#pragma omp target enter data map(to : values)
#pragma omp target
  values[7] = 40;
  if (count > 1) add = (int (*)(int *, int, int))dlsym(dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL), "add_one");
  EQUAL(add(values, 8, 0), 2), EQUAL(values[7], 0);
#pragma omp target
  values[7]++;
#pragma omp target exit data map(from : values)
  EQUAL(values[7], 42), CHECK(!PRESENT(values));
  return finish();
}
