// Each scene has a mistake, which the test mends with the words of its finding. A comment marks where a statement goes.
#include "twins.h"
#include <openacc.h>

enum { N = 100 };

static double *ones(void) {
  static double pool[N];
  for (int i = 0; i < N; i++) pool[i] = 1;
  return pool;
}

static int unmapped(void) {
  double *a = ones();
#pragma acc serial
  a[7] = 2;
  return a[7] == 2;
}

static int unattached(void) {
  struct {
    int length;
    double *values;
  } grid = {N, ones()};
#pragma acc data copyin(grid)
#pragma acc serial
  grid.values[7] = 2;
  return grid.values[7] == 2;
}

static int outside(void) {
  double *a = ones();
#pragma acc parallel loop copy(a[0 : N - 1])
  for (int i = 0; i < N; i++) a[i] = 2;
  return a[N - 1] == 2;
}

static int released(void) {
  double *a = ones();
#pragma acc enter data copyin(a[0 : N])
#pragma acc exit data copyout(a[0 : N])
#pragma acc serial
  a[7] += 1;
  return a[7] == 2;
}

static int unwritten(void) {
  double *a = ones(), value = 0;
#pragma acc data create(a[0 : N])
  {
    // unwritten: after the host has set it
#pragma acc serial copyout(value)
    value = a[7];
  }
  return value == 1;
}

static int stale(void) {
  double *a = ones(), value = 0;
#pragma acc data copyin(a[0 : N])
  {
    a[7] = 2;
    // stale: after the host's change
#pragma acc serial copyout(value)
    value = a[7];
  }
  return value == 2;
}

static int overwritten(void) {
  double *a = ones(), value = 0;
#pragma acc data copy(a[0 : N])
  {
#pragma acc serial copyout(value)
    value = a[7];
    a[7] = 2;
    // overwritten: after the host's change
  }
  return value == 1 && a[7] == 2;
}

static int partly_written(void) {
  double *a = ones();
#pragma acc serial copyout(a[0 : N])
  a[7] = 2;
  return a[6] == 1 && a[7] == 2;
}

static int discarded(void) {
  double *a = ones();
#pragma acc data copyin(a[0 : N])
  {
#pragma acc serial
    a[7] = 2;
    // discarded: before the release
  }
  return a[7] == 2;
}

static int left(void) {
  double *a = ones();
#pragma acc enter data copyin(a[0 : N])
#pragma acc enter data copyin(a[0 : N])
#pragma acc serial
  a[7] = 2;
  // left: at the end
  return a[7] == 2;
}

static int stale_on_host(void) {
  double *a = ones(), value = 0;
#pragma acc data copy(a[0 : N])
  {
#pragma acc serial
    a[7] = 2;
    // stale_on_host: before the host's read
    value = ((volatile double *)a)[7];
  }
  return value == 2;
}

static int unwaited(void) {
  double *a = ones();
#pragma acc serial copy(a[0 : N]) async(1)
  a[7] = 2;
  // unwaited: before the host's read
  return a[7] == 2;
}

static int unordered(void) {
  double *a = ones();
#pragma acc data copy(a[0 : N])
  {
#pragma acc serial async(1)
    a[7] = 2;
    // unordered: between the constructs
#pragma acc serial async(2)
    a[8] = a[7];
#pragma acc wait
  }
  return a[8] == 2;
}

static int device_pointer(void) {
  double copy = 2, *device = acc_malloc(8), *data = device;
  acc_memcpy_to_device(device, &copy, 8);
  // device_pointer: before the host's read
  int is_right = *(volatile double *)data == 2;
  acc_free(device);
  return is_right;
}

static int too_long(void) {
  double *a = calloc(N, sizeof *a), value = 1;
#pragma acc serial copyin(a[0 : N + 1]) copyout(value)
  value = a[7];
  free(a);
  return value == 0;
}

static int partly_present(void) {
  double *a = ones();
#pragma acc data copy(a[0 : 7])
#pragma acc serial copy(a[0 : N])
  a[7] = 2;
  return a[7] == 2;
}

int main(int count, char **arguments) {
  const struct scene scenes[] = {
      SCENE(unmapped),  SCENE(unattached),     SCENE(outside),       SCENE(released),
      SCENE(unwritten), SCENE(stale),          SCENE(overwritten),   SCENE(partly_written),
      SCENE(discarded), SCENE(left),           SCENE(stale_on_host), SCENE(unwaited),
      SCENE(unordered), SCENE(device_pointer), SCENE(too_long),      SCENE(partly_present),
  };
  return play(scenes, sizeof scenes / sizeof *scenes, arguments[count - 1]);
}
