#include "twins.h"
#include <omp.h>

enum { N = 100, LARGE = 1 << 20 };

static double *ones(int count) {
  static double pool[2 * LARGE], *next = pool;
  for (int i = 0; i < count; i++) next[i] = 1;
  next += count + 8;
  return next - count - 8;
}

static int unmapped(void) {
  double *a = ones(N), *b = ones(N);
#pragma omp target map(a[0 : N]) EITHER(, map(to : b[0 : N])) // unmapped
  for (int i = 0; i < N; i++) a[i] += b[i];                   // unmapped access
  return a[7] == 2;
}

static int unattached(void) {
  struct {
    int length;
    double *values;
  } grid = {N, ones(N)};
#pragma omp target teams distribute parallel for map(grid) EITHER(, map(grid.values[0 : N])) // unattached
  for (int i = 0; i < grid.length; i++) grid.values[i] = 2;
  return grid.values[7] == 2;
}

static int null(void) {
  double *a = EITHER(NULL, ones(1)), value = 0;
#pragma omp target map(from : value) EITHER(, map(to : a[0 : 1])) // null
  value = *a;                                                     // NOLINT(clang-analyzer-core.NullDereference)
  return value == 1;
}

static int read_past_end(void) {
  double *a = ones(N + 2), sum = 0;
  int last = EITHER(N + 1, N);
#pragma omp target teams distribute parallel for map(to : a[0 : N + 1]) reduction(+ : sum) // read_past_end
  for (int i = 0; i <= last; i++) sum += a[i];
  return sum == N + 1;
}

// The mistake comes in a launch that is not followed instruction by instruction.
static int write_past_end(void) {
  double *a = ones(N + 1);
  for (int round = 0; round < 3; round++) {
    int count = round == 2 ? EITHER(N + 1, N) : N;
#pragma omp target map(a[0 : N]) // write_past_end
    for (int i = 0; i < count; i++) a[i] = round;
  }
  return a[7] == 2;
}

static int far_section(void) {
  double *near = ones(N), *a = ones(LARGE);
  int first = EITHER(0, LARGE - N);
#pragma omp target map(near[0 : N], a[LARGE - N : N]) // far_section
  for (int i = 0; i < N; i++) a[first + i] = near[i] + 1;
  return a[LARGE - 1] == 2;
}

static int members(void) {
  struct {
    double first[2], second[2];
  } pair = {{1, 2}, {3, 4}};
  double *first = pair.first;
#pragma omp target data map(EITHER(pair.first, pair))
#pragma omp target // members
  first[0] = first[2];
  return pair.first[0] == 3;
}

static int released(void) {
  double *a = ones(N);
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target exit data map(from : a[0 : N]) if (EITHER(1, 0))
#pragma omp target // released
  a[3] = 2;
#pragma omp target exit data map(from : a[0 : N])
  return a[3] == 2;
}

static int freed(void) {
  double *cell = omp_target_alloc(sizeof *cell, 0);
  EITHER(omp_target_free(cell, 0), (void)0);
  void *next = omp_target_alloc(sizeof *cell, 0);
#pragma omp target is_device_ptr(cell) // freed
  *cell = 1;
  omp_target_free(cell, 0);
  omp_target_free(next, 0);
  return 1;
}

static int unwritten(void) {
  double *a = ones(LARGE);
#pragma omp target teams distribute parallel for map(EITHER(from, tofrom) : a[0 : LARGE]) // unwritten
  for (int i = 0; i < LARGE; i++) a[i] *= 2;
  return a[7] == 2;
}

static int unwritten_sum(void) {
  int sum = 0;
#pragma omp target parallel for map(EITHER(from, tofrom) : sum) // unwritten_sum
  for (int i = 0; i < N; i++) {
#pragma omp atomic
    sum++;
  }
  return sum == N;
}

// One kernel fills all but the last element, and the next reads them all.
static int half_filled(void) {
  double *scratch = ones(N), last = 0;
#pragma omp target data map(alloc : scratch[0 : N])
  {
#pragma omp target
    for (int i = 0; i < EITHER(N - 1, N); i++) scratch[i] = i;
#pragma omp target map(from : last) // half_filled
    last = scratch[N - 1];
  }
  return last == N - 1;
}

static int stale(void) {
  double *a = ones(N), sum = 0;
#pragma omp target data map(to : a[0 : N])
  for (int round = 0; round < 4; round++) {
    for (int i = 0; i < N; i++) a[i] = 1 + round;
#pragma omp target update to(a[0 : N]) if (EITHER(0, 1))
#pragma omp target map(to : a[0 : N]) map(sum) // stale
    for (int i = 0; i < N; i++) sum += a[i];
  }
  return sum == 10 * N;
}

static int stale_in_threads(void) {
  int right = 0;
#pragma omp parallel for num_threads(4) reduction(+ : right)
  for (int task = 0; task < 4; task++) {
    struct {
      int steps, limit;
    } settings = {1, 2};
    int seen = 0;
#pragma omp target data map(to : settings)
    {
      settings.limit = 3;
#pragma omp target map(from : seen) EITHER(, map(always, to : settings)) // stale_in_threads
      seen = settings.limit;
    }
    right += seen == 3;
  }
  return right == 4;
}

static int overwritten(void) {
  double *a = ones(N);
#pragma omp target data map(a[0 : N]) // overwritten
  {
#pragma omp target
    for (int i = 1; i < N; i++) a[i] = 2;
    a[0] = 5;
#pragma omp target update to(a[0 : 1]) if (EITHER(0, 1))
  }
  return a[0] == 5;
}

static int partly_written(void) {
  double *a = ones(N);
#pragma omp target map(EITHER(from, tofrom) : a[0 : N]) // partly_written
  for (int i = 1; i < N; i++) a[i] = 2;
  return a[0] == 1;
}

static int discarded(void) {
  double *a = ones(N);
#pragma omp target map(EITHER(to, tofrom) : a[0 : N]) // discarded
  for (int i = 0; i < N; i++) a[i] = 2;
  return a[7] == 2;
}

static int left(void) {
  for (int i = 0; i < 3; i++) {
    double *a = ones(N);
#pragma omp target enter data map(to : a[0 : N]) // left
#pragma omp target exit data map(release : a[0 : N]) if (EITHER(0, 1))
  }
  return 1;
}

// Correct in both builds, though each step comes close to a mistake.
static int innocent(void) {
  int a[N] = {0}, scratch[N], seen = 0;
  char text[] = "seven!!";
#pragma omp target data map(to : a, text) map(alloc : scratch)
  {
    // The kernel reads the changed element's neighbours, and then writes the old value before it reads that.
    a[1] = 9;
#pragma omp target map(seen)
    seen += *(volatile int *)&a[0] + *(volatile int *)&a[2];
#pragma omp target
    a[1] = 0;
#pragma omp target map(seen)
    seen += a[1];
    // The library reads whole vectors, and only what the kernel wrote is read.
#pragma omp target map(seen)
    {
      scratch[5] = (int)strlen(text);
      seen += *(volatile int *)&scratch[5];
    }
  }
  return seen == 7;
}

int main(int argc, char **argv) {
  const struct scene scenes[] = {SCENE(unmapped),       SCENE(unattached),       SCENE(null),
                                 SCENE(read_past_end),  SCENE(write_past_end),   SCENE(far_section),
                                 SCENE(members),        SCENE(released),         SCENE(freed),
                                 SCENE(unwritten),      SCENE(unwritten_sum),    SCENE(half_filled),
                                 SCENE(stale),          SCENE(stale_in_threads), SCENE(overwritten),
                                 SCENE(partly_written), SCENE(discarded),        SCENE(left),
                                 SCENE(innocent)};
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
