/* Repeats the construct that the first argument names, as often as the second says, and prints the time of each. */
#include "check.h"

enum { COUNT = 64, LARGE = 16 << 20 };
static double a[COUNT], b[COUNT], c[COUNT], d[COUNT], large[LARGE];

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

static const struct workload {
  const char *name;
  void (*construct)(void);
  enum { ABSENT, PRESENT } data;
} workloads[] = {{"empty", empty, ABSENT},      {"tofrom", arrays, ABSENT},
                 {"resident", arrays, PRESENT}, {"reduction", reduction, ABSENT},
                 {"update", update, PRESENT},   {"data", data, ABSENT},
                 {"chain", chain, PRESENT},     {"firstprivate", private_copy, ABSENT},
                 {"large", transfer, ABSENT},   {NULL}};

static double repeat(const struct workload *workload, long rounds) {
  double start = omp_get_wtime();
  for (long round = 0; round < rounds; round++) workload->construct();
#pragma omp taskwait
  return (omp_get_wtime() - start) / (double)rounds;
}

int main(int argc, char **argv) {
  const struct workload *workload = workloads;
  while (argc == 3 && workload->name && strcmp(workload->name, argv[1]) != 0) workload++;
  if (argc != 3 || !workload->name) return fprintf(stderr, "usage: steady WORKLOAD ROUNDS\n"), 2;
#pragma omp target data map(a, b, c, d) if (workload -> data == PRESENT)
  {
    repeat(workload, 2);
    printf("%.0f ns\n", 1e9 * repeat(workload, strtol(argv[2], NULL, 10)));
  }
  return finish();
}
