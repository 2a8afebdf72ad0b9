// Two versions of a program. With SECOND, lines move, a kernel comes and one goes, one gets slower, and a copy is
// hoisted. The unchanged kernels sleep, since times take part in the pairing, and those of microseconds are noise.
#include <unistd.h>

enum { N = 1 << 14, STEPS = 4 };
static double field[N], source[N];

#ifdef SECOND
#line 40
#define DELAY 50000
#define KEPT , source
#else
#define DELAY 0
#define KEPT
#endif

int main(void) {
#pragma omp target data map(field KEPT)
  for (int step = 0; step < STEPS; step++) {
#pragma omp target
    usleep(15000), field[0] += source[0];
#ifdef SECOND
#pragma omp target
    field[1]++;
#line 70
#else
#line 25
#endif
#pragma omp target
    usleep(DELAY), field[2]++;
#pragma omp target
    usleep(15000), field[3]++;
  }
#ifndef SECOND
#pragma omp target update to(field)
#pragma omp target
  field[4]++;
#endif
}
