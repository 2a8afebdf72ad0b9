/* OpenMP's constructs, for `steady.h` to repeat. */
#include "steady.h"

static void empty(void) {
#pragma omp target
  ;
}

static void arrays(void) {
#pragma omp target teams distribute parallel for map(a, b, c, d)
  for (int i = 0; i < COUNT; i++) a[i] += b[i] + c[i] + d[i] + 1;
}

static void reduction(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += i;
  EQUAL(sum, COUNT * (COUNT - 1) / 2);
}

static void update(void) {
  a[0]++, b[0] = -1;
#pragma omp target update to(a) from(b)
  EQUAL(b[0], 1);
}

static void data(void) {
#pragma omp target data map(a, b)
  b[0] = -1;
  EQUAL(b[0], 1);
}

static void private_copy(void) {
#pragma omp target firstprivate(b) map(a)
  a[0] += b[1];
}

static void chain(void) {
#pragma omp target nowait depend(inout : a)
  a[0]++;
}

static void transfer(void) {
#pragma omp target map(large)
  large[LARGE - 1]++;
}

static void wait_for_all(void) {
#pragma omp taskwait
}

static void independent(void) {
  for (int i = 0; i < COUNT; i++) {
#pragma omp target nowait
    a[i]++;
  }
  wait_for_all();
}

static double *device_grid;

static void rectangle(void) {
  const size_t volume[] = {ROWS, WIDTH}, offsets[] = {0, 0}, shape[] = {ROWS, sizeof *grid / sizeof **grid};
  change_grid();
  int device = omp_get_default_device();
  EQUAL(
      omp_target_memcpy_rect(device_grid, grid, sizeof **grid, 2, volume, offsets, offsets, shape, shape, device, HOST),
      0);
}

/* gcc 12 has neither mappers nor strided updates. */
#ifdef __clang__
#pragma omp declare mapper(struct list list) map(list, list.values[0 : list.count])

static void deep_copy(void) {
#pragma omp target teams distribute parallel for map(lists[0 : LISTS])
  for (int i = 0; i < LISTS; i++) lists[i].values[lists[i].count - 1]++;
}

static void strided(void) {
  change_grid();
#pragma omp target update to(grid[0 : ROWS][0 : WIDTH])
}
#endif

static double measure(const struct workload *workload, long rounds) {
  double time = 0, *first = grid[0];
#pragma omp target data map(a, b, c, d, grid) if (workload -> data == PRESENT)
  {
#pragma omp target data use_device_ptr(first) if (workload -> data == PRESENT)
    device_grid = first;
    time = time_of(workload, rounds, wait_for_all);
  }
  return time;
}

int main(int argc, char **argv) {
  static const struct workload workloads[] = {
      {"empty", empty, ABSENT, NULL},
      {"tofrom", arrays, ABSENT, has_sums},
      {"resident", arrays, PRESENT, has_sums},
      {"reduction", reduction, ABSENT, NULL},
      {"update", update, PRESENT, counts_in_first},
      {"data", data, ABSENT, NULL},
      {"chain", chain, PRESENT, counts_in_first},
      {"independent", independent, PRESENT, counts_in_each},
      {"firstprivate", private_copy, ABSENT, counts_in_first},
      {"large", transfer, ABSENT, counts_in_large},
      {"rectangle", rectangle, PRESENT, counts_in_grid},
#ifdef __clang__
      {"mapper", deep_copy, ABSENT, counts_in_lists},
      {"strided", strided, PRESENT, counts_in_grid},
#endif
      {NULL},
  };
  return measure_named(workloads, argv + 1, measure) || finish();
}
