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
#pragma acc update device(a) self(b)
}

static void data(void) {
#pragma acc data copy(a, b)
  ;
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

static void measure(const struct workload *workload, long rounds) {
#pragma acc data copy(a, b, c, d) if (workload -> data == PRESENT)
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
