/* OpenACC workloads, in the manner of overhead.c. libgomp maps nothing on the host, so there is no peer. */
#include "measure.h"
#include <openacc.h>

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

static long counter[WORDS];

static void hundred_regions(void) {
  for (int i = 0; i < 100; i++) {
#pragma acc parallel present(counter) async(1)
    counter[0]++;
  }
}

static void hundreds(long count, int is_replayed) {
  counter[0] = 0;
#pragma acc data copy(counter)
  {
    accx_begin_graph(1);
    hundred_regions();
    accx_graph_t graph = accx_end_graph(1);
    for (long i = 0; i < count; i++) {
      is_replayed ? accx_replay_graph(graph, 1) : hundred_regions();
#pragma acc wait(1)
    }
    accx_destroy_graph(graph);
  }
  require(counter[0] == 100 * count, "the count");
}

static void submitted(long count) { hundreds(count, 0); }
static void replayed(long count) { hundreds(count, 1); }

int main(int argc, char **argv) {
  require(argc > 1, "no workload is named");
  void (*work)(long) = strcmp(argv[1], "chain") == 0       ? chain
                       : strcmp(argv[1], "submitted") == 0 ? submitted
                       : strcmp(argv[1], "replayed") == 0  ? replayed
                                                           : resident;
  report("GOACC_parallel_keyed", repeat(work, 1024));
  return 0;
}
