#include "twins.h"
#include <openacc.h>

enum { N = 100 };
static double a[N];

static double *ones(int count) {
  static double pool[4 * N], *next = pool;
  for (int i = 0; i < count; i++) next[i] = 1;
  next += count + 8;
  return next - count - 8;
}

// The optimiser must not know the addresses, or the directives would name no variable.
static double *(*volatile new_array)(int) = ones;

static int unmapped(void) {
  double *x = new_array(N), *y = new_array(N);
#pragma acc parallel loop copy(x[0 : N]) EITHER(, copyin(y[0 : N])) // unmapped
  for (int i = 0; i < N; i++) x[i] += y[i];                         // unmapped access
  return x[7] == 2;
}

static int unattached(void) {
  struct {
    int length;
    struct {
      double *weights, *values;
    } level;
  } mesh = {N, {NULL, new_array(N)}};
#pragma acc data copy(mesh)
#pragma acc parallel loop EITHER(present(mesh), copy(mesh.level.values[0 : N])) // unattached
  for (int i = 0; i < N; i++) mesh.level.values[i] = 2;
  return mesh.level.values[7] == 2;
}

static int null(void) {
  double *x = EITHER(new_array(0) ? NULL : a, new_array(1)), value = 0;
#pragma acc serial copyout(value) EITHER(, copyin(x[0 : 1])) // null
  value = *x;                                                // NOLINT(clang-analyzer-core.NullDereference)
  return value == 1;
}

static int outside(void) {
  double *x = new_array(N + 1), sum = 0;
#pragma acc parallel loop copyin(x[0 : N]) reduction(+ : sum) // outside
  for (int i = 0; i < EITHER(N + 1, N); i++) sum += x[i];
  return sum == N;
}

static int released(void) {
  double *x = new_array(N);
#pragma acc enter data copyin(x[0 : N])
#pragma acc exit data copyout(x[0 : N]) if (EITHER(1, 0))
#pragma acc serial // released
  x[3] = 2;
#pragma acc exit data copyout(x[0 : N])
  return x[3] == 2;
}

static int freed(void) {
  double *cell = acc_malloc(sizeof *cell);
  EITHER(acc_free(cell), (void)0);
  void *next = acc_malloc(sizeof *cell);
#pragma acc serial deviceptr(cell) // freed
  *cell = 1;
  acc_free(cell);
  acc_free(next);
  return 1;
}

static int unwritten(void) {
  double *x = new_array(N);
#pragma acc parallel loop EITHER(copyout, copy)(x[0 : N]) // unwritten
  for (int i = 0; i < N; i++) x[i] *= 2;
  return x[7] == 2;
}

static int stale(void) {
  double sum = 0;
#pragma acc data copyin(a)
  for (int round = 0; round < 4; round++) {
    for (int i = 0; i < N; i++) a[i] = round;
#pragma acc update device(a) if (EITHER(0, 1))
#pragma acc kernels // stale
    for (int i = 0; i < N; i++) sum += a[i];
  }
  return sum == 6 * N;
}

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
  const struct scene scenes[] = {SCENE(unmapped),    SCENE(unattached),     SCENE(null),      SCENE(outside),
                                 SCENE(released),    SCENE(freed),          SCENE(unwritten), SCENE(stale),
                                 SCENE(overwritten), SCENE(partly_written), SCENE(discarded), SCENE(left)};
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
