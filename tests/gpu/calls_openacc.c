/* OpenACC's constructs, for counting their calls to the driver. */
#include "calls.h"

enum { COUNT = 64 };
static double a[COUNT], b[COUNT], c[COUNT], d[COUNT], e[COUNT], f[COUNT], g[COUNT], h[COUNT];
static volatile int one = 1;

static void present(void) {
  double p = one, q = 2 * p, r = 3 * p;
  int count = COUNT * one;
#pragma acc parallel loop present(a, b, c, d, e, f, g, h) firstprivate(p, q, r, count) num_gangs(1) num_workers(1)
  for (int i = 0; i < count; i++) a[i] += p + q * b[i] + r * c[i] + d[i] + e[i] + f[i] + g[i] + h[i];
}

static void copy(void) {
#pragma acc parallel loop copy(a, b, c, d) num_gangs(1) num_workers(1)
  for (int i = 0; i < COUNT; i++) a[i] += 1, b[i] += 2, c[i] += 3, d[i] += 4;
}

int main(void) {
  MEASURE(copy);
#pragma acc data copy(a, b, c, d, e, f, g, h)
  MEASURE(present);
  for (int i = 0; i < COUNT; i++) EQUAL(a[i], 2 + 2 * (1 + 2 * 4 + 3 * 6 + 8));
  return finish();
}
