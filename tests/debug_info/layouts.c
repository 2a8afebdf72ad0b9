// Does something for each use of debug information: a line, an inlined function's name, a symbol and a type.
#include <stdio.h>

static double grid[64];

static inline __attribute__((always_inline)) void upload(void) {
#pragma acc enter data copyin(grid) // upload
}

#ifdef CHANGED
int added;
#endif

int main(int argc, char **argv) {
  upload();
  long number = (long)grid, seen = 0;
#pragma acc serial copyout(seen)
  seen = number;
  puts(seen == number ? "typed" : "guessed");
  if (argc > 1) {
    double absent[8] = {0};
#pragma acc update self(absent) // mistake
  }
#pragma acc exit data delete(grid)
}
