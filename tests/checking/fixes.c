// Each scene has a mistake, which the test mends with the words of its finding. A comment marks where a statement goes.
#include "twins.h"
#include <omp.h>

enum { N = 100 };

static double *ones(void) {
  static double pool[2][N], (*next)[N] = pool;
  for (int i = 0; i < N; i++) (*next)[i] = 1;
  return *next++;
}

static int unmapped(void) {
  double *a = ones();
#pragma omp target
  a[7] = 2;
  return a[7] == 2;
}

static int unattached(void) {
  struct {
    int length;
    double *values;
  } grid = {N, ones()};
#pragma omp target data map(to : grid)
#pragma omp target
  grid.values[7] = grid.length;
  return grid.values[7] == N;
}

static int null(void) {
  double *a = NULL, value = 0;
  // null: before the construct
#pragma omp target map(from : value)
  value = *a; // NOLINT(clang-analyzer-core.NullDereference)
  return value == 1;
}

static int outside(void) {
  double *a = ones();
#pragma omp target map(tofrom : a[0 : N - 1])
  for (int i = 0; i < N; i++) a[i] = 2;
  return a[N - 1] == 2;
}

static int released(void) {
  double *a = ones();
#pragma omp target enter data map(to : a[2 : N - 2])
#pragma omp target exit data map(from : a[2 : N - 2])
#pragma omp target
  a[7] += 1;
  return a[7] == 2;
}

static int unwritten_input(void) {
  double *a = ones(), value = 0;
#pragma omp target enter data map(alloc : a[0 : N])
#pragma omp target map(from : value)
  value = a[7];
#pragma omp target exit data map(release : a[0 : N])
  return value == 1;
}

static int unwritten_result(void) {
  double *a = ones();
#pragma omp target map(from : a[0 : N])
  for (int i = 0; i < N; i++) a[i] += 1;
  return a[7] == 2;
}

static int unwritten_buffer(void) {
  double *a = ones(), value = 0;
#pragma omp target data map(alloc : a[0 : N])
  {
    a[7] = 2;
    // unwritten_buffer: after the change
#pragma omp target map(from : value)
    value = a[7];
  }
  return value == 2;
}

static int stale(void) {
  double *a = ones(), value = 0;
#pragma omp target data map(to : a[1 : N - 1])
  {
    a[7] = 2;
    // stale: after the change
#pragma omp target map(from : value)
    value = a[7];
  }
  return value == 2;
}

static int stale_members(void) {
  struct {
    double first, second, third;
  } options = {1, 1, 1};
  double value = 0;
#pragma omp target data map(to : options.first, options.second)
  {
    options.second = 2;
    // stale_members: after the change
#pragma omp target map(from : value) map(alloc : options.first, options.second)
    value = options.first + options.second;
  }
  return value == 3;
}

#pragma omp begin declare target
double factor = 1;
#pragma omp end declare target

static int stale_declared(void) {
  double value = 0;
  factor = 2;
  // stale_declared: after the change
#pragma omp target map(from : value)
  value = factor;
  return value == 2;
}

// An update of the whole would undo the first kernel's work.
static int stale_boundary(void) {
  double *a = ones(), value = 0;
#pragma omp target data map(tofrom : a[0 : N])
  {
#pragma omp target
    a[7] = 2;
    a[0] = 5;
    // stale_boundary: after the change
#pragma omp target map(from : value)
    value = a[0] + a[7];
  }
  return value == 7;
}

static int overwritten(void) {
  double *a = ones();
#pragma omp target data map(tofrom : a[0 : N])
  {
    a[0] = 5;
    // overwritten: after the change
  }
  return a[0] == 5;
}

static int overwritten_boundary(void) {
  double *a = ones();
#pragma omp target data map(tofrom : a[0 : N])
  {
#pragma omp target
    a[7] = 2;
    a[0] = 5;
    // overwritten_boundary: after the change
  }
  return a[0] + a[7] == 7;
}

static int partly_written(void) {
  double *a = ones();
#pragma omp target map(from : a[0 : N])
  a[7] = 2;
  return a[0] + a[7] == 3;
}

static int partly_written_resident(void) {
  double *a = ones();
#pragma omp target enter data map(alloc : a[0 : N])
#pragma omp target
  a[7] = 2;
#pragma omp target exit data map(from : a[0 : N])
  return a[0] + a[7] == 3;
}

static int discarded(void) {
  double *a = ones();
#pragma omp target data map(to : a[0 : N])
  {
#pragma omp target
    a[7] = 2;
    // discarded: before the release
  }
  return a[7] == 2;
}

static int left(void) {
  double *a = ones();
  for (int i = 0; i < 2; i++) {
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target
    a[7] += 1;
  }
  // left: at the end
  return a[7] == 3;
}

static int stale_on_host(void) {
  double *a = ones(), value = 0;
#pragma omp target data map(tofrom : a[0 : N])
  {
#pragma omp target
    a[7] = 2;
    // stale_on_host: before the host's read
    value = ((volatile double *)a)[7];
  }
  return value == 2;
}

static int unwaited(void) {
  double *a = ones();
#pragma omp target map(tofrom : a[0 : N]) nowait
  a[7] = 2;
  // unwaited: before the host's read
  return a[7] == 2;
}

static int unordered(void) {
  double *a = ones();
#pragma omp target data map(tofrom : a[0 : N])
  {
#pragma omp target nowait
    a[7] = 2;
    // unordered: between the constructs
#pragma omp target
    a[8] = a[7];
#pragma omp taskwait
  }
  return a[8] == 2;
}

static int device_pointer(void) {
  int host = omp_get_initial_device();
  double copy = 2, *device = omp_target_alloc(8, 0), *data = device;
  omp_target_memcpy(device, &copy, 8, 0, 0, 0, host);
  // device_pointer: before the host's read
  int is_right = *(volatile double *)data == 2;
  omp_target_free(device, 0);
  return is_right;
}

static int too_long(void) {
  double *a = calloc(N, sizeof *a), value = 1;
#pragma omp target map(to : a[0 : N + 1]) map(from : value)
  value = a[7];
  free(a);
  return value == 0;
}

static int partly_present(void) {
  double *a = ones();
#pragma omp target data map(tofrom : a[0 : 7])
#pragma omp target map(tofrom : a[0 : N])
  a[7] = 2;
  return a[7] == 2;
}

int main(int argc, char **argv) {
  const struct scene scenes[] = {
      SCENE(unmapped),
      SCENE(unattached),
      SCENE(null),
      SCENE(outside),
      SCENE(released),
      SCENE(unwritten_input),
      SCENE(unwritten_result),
      SCENE(unwritten_buffer),
      SCENE(stale),
      SCENE(stale_members),
      SCENE(stale_declared),
      SCENE(stale_boundary),
      SCENE(overwritten),
      SCENE(overwritten_boundary),
      SCENE(partly_written),
      SCENE(partly_written_resident),
      SCENE(discarded),
      SCENE(left),
      SCENE(stale_on_host),
      SCENE(unwaited),
      SCENE(unordered),
      SCENE(device_pointer),
      SCENE(too_long),
      SCENE(partly_present),
  };
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
