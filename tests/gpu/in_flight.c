/* Deferred regions whose kernels can finish only once all have started. The argument says how they are issued. */
#include "check.h"
#include <unistd.h>

enum { REGIONS = 64, COUNT = 8, LARGE = 1 << 17 };

void *llvm_omp_target_alloc_host(size_t size, int device);

/* In pinned memory, which kernels and the host share. */
static struct gate {
  int has_started[REGIONS], is_open[REGIONS];
} volatile *gate;
static int rows[REGIONS][COUNT], input[COUNT], private[COUNT], large[2][LARGE], start;

#define PASS(gate, region)                                                                                             \
  for ((gate)->has_started[region] = 1; !(gate)->is_open[region];) {                                                   \
  }

/* Each has a row of its own, and all map the same input. */
static void issue(int region) {
  volatile struct gate *shared = gate;
  int *row = rows[region];
#pragma omp target thread_limit(1) nowait depend(in : start) depend(out : row[0]) is_device_ptr(shared)                \
    map(row[0 : COUNT]) map(to : input) firstprivate(private, region)
  {
    PASS(shared, region);
    row[1] += input[1] + private[1] + region;
  }
}

static void issue_all(void) {
  for (int region = 0; region < REGIONS; region++) issue(region);
  for (int region = 0; region < REGIONS; region++)
    while (!gate->has_started[region]) usleep(1000);
}

static void open_all(void) {
  for (int region = 0; region < REGIONS; region++) gate->is_open[region] = 1;
}

static void after_another(void) {
  volatile struct gate *shared = gate;
#pragma omp target enter data map(to : input) nowait depend(out : start)
#pragma omp target thread_limit(1) nowait depend(out : start) is_device_ptr(shared)
  while (!shared->is_open[0]) {
  }
  for (int region = 0; region < REGIONS; region++) issue(region);
  gate->is_open[0] = 1;
  for (int region = 0; region < REGIONS; region++)
    while (!gate->has_started[region]) usleep(1000);
  open_all();
#pragma omp taskwait
#pragma omp target exit data map(release : input)
}

/* Whichever helper has them, and in whatever order, none waits for another's kernel. */
static void one_at_a_time(void) {
  issue_all();
  for (int turn = 0; turn < 4; turn++) {
    int region = turn * 37 % REGIONS, *row = rows[region];
    gate->is_open[region] = 1;
#pragma omp taskwait depend(in : row[0])
    EQUAL(row[1], 100 + region);
  }
  open_all();
}

/* Other deferred constructs get through meanwhile, and each sees what the one before it copied back. */
static void beside_copies(void) {
  issue_all();
  for (int round = 0; round < 3; round++) {
#pragma omp target enter data map(to : large) nowait depend(inout : large)
#pragma omp target thread_limit(1) nowait depend(inout : large)
    large[1][LARGE - 1]++;
#pragma omp target update from(large) nowait depend(inout : large)
#pragma omp target exit data map(from : large) nowait depend(inout : large)
#pragma omp target thread_limit(1) nowait depend(inout : large) map(large)
    large[1][LARGE - 1] *= 2;
  }
#pragma omp taskwait depend(in : large)
  EQUAL(large[1][LARGE - 1], 14), CHECK(!PRESENT(large));
  open_all();
}

int main(int argc, char **argv) {
  const char *how = argc > 1 ? argv[1] : "";
  gate = memset(llvm_omp_target_alloc_host(sizeof *gate, 0), 0, sizeof *gate);
  input[1] = 60, private[1] = 40;
  if (strcmp(how, "after_another") == 0) after_another();
  if (strcmp(how, "one_at_a_time") == 0) one_at_a_time();
  if (strcmp(how, "beside_copies") == 0) beside_copies();
  if (strcmp(how, "in_a_group") == 0) {
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup
    issue_all(), open_all();
  }
#pragma omp taskwait
  for (int region = 0; region < REGIONS; region++) EQUAL(rows[region][1], 100 + region);
  CHECK(!PRESENT(input) && !PRESENT(rows));
  return finish();
}
