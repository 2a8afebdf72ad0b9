/* OpenACC workloads, in the manner of overhead.c. libgomp maps nothing on the host, so there is no peer. */
#include "measure.h"

static void resident(long count) {
  long a[WORDS] = {0}, b[WORDS] = {1}, c[WORDS] = {1}, d[WORDS] = {1}, e[WORDS] = {1}, f[WORDS] = {1}, g[WORDS] = {1},
       h[WORDS] = {1};
#pragma acc data copy(a, b, c, d, e, f, g, h)
  {
    for (long i = 0; i < count; i++) {
#pragma acc parallel present(a, b, c, d, e, f, g, h)
      a[0] += b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0];
    }
    require(a[0] == 0, "the host's copy");
  }
  require(a[0] == 7 * count, "the sum");
}

static void chain(long count) {
  long total[WORDS] = {0};
#pragma acc data copy(total)
  {
    for (long i = 0; i < count; i++) {
#pragma acc parallel present(total) async(1)
      total[0]++;
    }
#pragma acc wait(1)
  }
  require(total[0] == count, "the total");
}

int main(int argc, char **argv) {
  require(argc > 1, "no workload is named");
  report("GOACC_parallel_keyed", repeat(strcmp(argv[1], "chain") == 0 ? chain : resident, 1024));
  return 0;
}
