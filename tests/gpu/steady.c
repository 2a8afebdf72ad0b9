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
#pragma omp target update to(a) from(b)
}

static void data(void) {
#pragma omp target data map(a, b)
  ;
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

static void measure(const struct workload *workload, long rounds) {
#pragma omp target data map(a, b, c, d) if (workload -> data == PRESENT)
  print_time(workload, rounds, wait_for_all);
}

int main(int argc, char **argv) {
  static const struct workload workloads[] = {{"empty", empty, ABSENT},      {"tofrom", arrays, ABSENT},
                                              {"resident", arrays, PRESENT}, {"reduction", reduction, ABSENT},
                                              {"update", update, PRESENT},   {"data", data, ABSENT},
                                              {"chain", chain, PRESENT},     {"firstprivate", private_copy, ABSENT},
                                              {"large", transfer, ABSENT},   {NULL}};
  return measure_named(workloads, argv + 1, measure);
}
