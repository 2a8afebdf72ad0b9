/* OpenACC's constructs, for `steady.h` to repeat. */
#include "steady.h"

static void empty(void) {
#pragma acc parallel
  ;
}

static void arrays(void) {
#pragma acc parallel loop copy(a, b, c, d)
  for (int i = 0; i < COUNT; i++) a[i] += b[i] + c[i] + d[i] + 1;
}

static void reduction(void) {
  long sum = 0;
#pragma acc parallel loop reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += i;
  EQUAL(sum, COUNT * (COUNT - 1) / 2);
}

static void update(void) {
  a[0]++, b[0] = -1;
#pragma acc update device(a) self(b)
  EQUAL(b[0], 1);
}

static void data(void) {
#pragma acc data copy(a, b)
  b[0] = -1;
  EQUAL(b[0], 1);
}

static void private_copy(void) {
#pragma acc parallel firstprivate(b) copy(a)
  a[0] += b[1];
}

static void chain(void) {
#pragma acc parallel present(a) async(1)
  a[0]++;
}

static void transfer(void) {
#pragma acc parallel copy(large)
  large[LARGE - 1]++;
}

static void wait_for_all(void) {
#pragma acc wait
}

static void independent(void) {
  for (int i = 0; i < COUNT; i++) {
#pragma acc parallel present(a) async(i)
    a[i]++;
  }
  wait_for_all();
}

static double e[COUNT], f[COUNT], g[COUNT], h[COUNT];

static void eight_arrays(void) {
  static volatile int one = 1;
  int count = COUNT * one, step = one;
  double scale = one, shift = one;
#pragma acc parallel loop present(a, b, c, d, e, f, g, h)
  for (int i = 0; i < count; i++) a[i] += scale * (b[i] + c[i] + d[i]) + step * (e[i] + f[i] + g[i] + h[i]) + shift;
}

static double measure(const struct workload *workload, long rounds) {
  double time = 0;
#pragma acc data copy(a, b, c, d, e, f, g, h) if (workload -> data == PRESENT)
  time = time_of(workload, rounds, wait_for_all);
  return time;
}

int main(int argc, char **argv) {
  static const struct workload workloads[] = {
      {"empty", empty, ABSENT, NULL},
      {"tofrom", arrays, ABSENT, has_sums},
      {"resident", arrays, PRESENT, has_sums},
      {"eight", eight_arrays, PRESENT, has_sums},
      {"reduction", reduction, ABSENT, NULL},
      {"update", update, PRESENT, counts_in_first},
      {"data", data, ABSENT, NULL},
      {"chain", chain, PRESENT, counts_in_first},
      {"independent", independent, PRESENT, counts_in_each},
      {"firstprivate", private_copy, ABSENT, counts_in_first},
      {"large", transfer, ABSENT, counts_in_large},
      {NULL},
  };
  return measure_named(workloads, argv + 1, measure) || finish();
}
