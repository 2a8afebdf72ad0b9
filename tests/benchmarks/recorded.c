/* Makes a long trace: two threads share the given number of constructs, each of which raises 68 events. */
#include "measure.h"

int main(int argc, char **argv) {
  long count = strtol(argv[argc - 1], NULL, 10) / 2;
#pragma omp parallel num_threads(2)
  {
    long a[WORDS] = {0}, b[WORDS] = {1}, c[WORDS], d[WORDS], e[WORDS], f[WORDS], g[WORDS], h[WORDS];
    for (long i = 0; i < count; i++) {
#pragma omp target map(a, b, c, d, e, f, g, h)
      a[0] += c[0] = d[0] = e[0] = f[0] = g[0] = h[0] = b[0];
    }
    require(a[0] == count, "the sum");
  }
  return 0;
}
