#include "twins.h"

enum { N = 100 };
static double a[N];

static int overwritten(void) {
#pragma acc enter data copyin(a)
  a[0] = 5;
#pragma acc update device(a[0 : 1]) if (EITHER(0, 1))
#pragma acc exit data copyout(a) // overwritten
  return a[0] == 5;
}

static int partly_written(void) {
#pragma acc parallel loop EITHER(copyout, copy)(a) async // partly_written
  for (int i = 1; i < N; i++) a[i] = 2;
#pragma acc wait
  return a[0] == 0;
}

static int discarded(void) {
#pragma acc parallel loop EITHER(copyin, copy)(a) // discarded
  for (int i = 0; i < N; i++) a[i] = 2;
  return a[7] == 2;
}

static int left(void) {
#pragma acc enter data copyin(a) // left
#pragma acc exit data delete(a) if (EITHER(0, 1))
  return 1;
}

int main(int argc, char **argv) {
#define SCENE(name)                                                                                                    \
  {                                                                                                                    \
    #name, name                                                                                                        \
  }
  const struct scene scenes[] = {SCENE(overwritten), SCENE(partly_written), SCENE(discarded), SCENE(left)};
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
