// A correct program for which gcc 12 gives each array the bound 1 in its debug information.
#include <stdio.h>

#define FILL(type, shape)                                                                                              \
  type values shape;                                                                                                   \
  size_t size = sizeof values;                                                                                         \
  _Pragma("omp target map(from : values)") for (size_t i = 0; i < size; i++)((char *)values)[i] = 1;                   \
  return *(char *)values

__attribute__((noinline)) static int line(void) { FILL(int, [1000]); }
__attribute__((noinline)) static int pairs(void) { FILL(int, [1000][2]); }
__attribute__((noinline)) static int squares(void) { FILL(int, [1000][2][2]); }
__attribute__((noinline)) static int cubes(void) { FILL(int, [1000][2][2][2]); }
__attribute__((noinline)) static int bytes(void) { FILL(char, [1000][2]); }
__attribute__((noinline)) static int words(void) { FILL(long, [1000][2]); }

int main(void) { puts(line() + pairs() + squares() + cubes() + bytes() + words() == 6 ? "right" : "wrong"); }
