/* Records async queues and replays them. With an argument, it makes that mistake; see mistakes.c. */
#include "check.h"

enum { N = 64 };
static long a[N], b[N];

static void a_replay_copies_anew_and_keeps_private_values(void) {
  accx_begin_graph(1);
  for (int step = 1; step <= 3; step++) {
    long bonus = 100;
#pragma acc parallel num_gangs(1) copy(a) firstprivate(step) copyin(bonus) async(1)
    a[0] += step + bonus++;
  }
  accx_graph_t graph = accx_end_graph(1);
  EQUAL(a[0], 0);
  CHECK(!PRESENT(a));
  for (int round = 0; round < 3; round++) {
    a[0] = round;
    accx_replay_graph(graph, round == 2 ? acc_async_sync : round);
#pragma acc wait
    EQUAL(a[0], round + 306);
  }

  // This upload must not be taken before the replay's download has landed.
  a[0] = 0;
  accx_replay_graph(graph, 1);
#pragma acc parallel num_gangs(1) copyin(a) copyout(b) async(1)
  b[0] = a[0];
#pragma acc wait(1)
  EQUAL(b[0], 306);
  accx_destroy_graph(graph);
}

static void resident_data_updates_and_reductions(void) {
  long sum = 0, factor = 0;
  for (int i = 0; i < N; i++) a[i] = 1;
#pragma acc data copyin(a) create(factor)
  {
    accx_begin_graph(2);
#pragma acc update device(factor) async(2)
#pragma acc parallel loop present(a, factor) async(2)
    for (int i = 0; i < N; i++) a[i] *= factor;
#pragma acc parallel loop present(a) reduction(+ : sum) async(2) wait(2)
    for (int i = 0; i < N; i++) sum += a[i];
    accx_graph_t graph = accx_end_graph(2);
    for (factor = 2; factor <= 3; factor++) accx_replay_graph(graph, acc_async_sync);
    accx_destroy_graph(graph);
  }
  EQUAL(sum, 2 * N + 6 * N);
}

// NOLINTBEGIN(bugprone-branch-clone): the branches differ in directives that the linter does not read.
static void make(const char *mistake) {
  int scalar = 0;
#pragma acc enter data copyin(b)
  accx_begin_graph(1);
#pragma acc parallel num_gangs(1) present(b) async(1)
  b[0]++;
  if (strcmp(mistake, "wait") == 0) {
#pragma acc wait(1)
  } else if (strcmp(mistake, "twice") == 0) {
    accx_begin_graph(1); // twice
  } else if (strcmp(mistake, "unbegun") == 0) {
    accx_end_graph(2); // unbegun
  } else if (strcmp(mistake, "sync") == 0) {
    accx_begin_graph(acc_async_sync); // sync
  } else if (strcmp(mistake, "kernels") == 0) {
#pragma acc kernels async(1) // kernels
    scalar++;
  }
#pragma acc update self(b) async(1)
  accx_graph_t graph = accx_end_graph(1);
  if (strcmp(mistake, "unmapped") == 0) {
#pragma acc exit data delete(b)
    accx_replay_graph(graph, 1); // unmapped
  } else if (strcmp(mistake, "shutdown") == 0) {
    acc_shutdown(acc_get_device_type());
    accx_replay_graph(graph, 1); // shutdown
  }
  accx_replay_graph(graph, acc_async_sync);
  EQUAL(b[0], 1 + scalar);
}
// NOLINTEND(bugprone-branch-clone)

int main(int argc, char **argv) {
  if (argc > 1) {
    make(argv[1]);
  } else {
    a_replay_copies_anew_and_keeps_private_values();
    resident_data_updates_and_reductions();
  }
  return finish();
}
