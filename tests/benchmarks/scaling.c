/* Jobs whose time must grow no faster than their size. The arguments are a workload, a size and, for "libraries", a
 * folder. It prints the whole job's time. */
#include "measure.h"
#include <openacc.h>
#include <unistd.h>

#pragma acc routine(usleep) seq

enum { ROW_BYTES = WORDS * sizeof(long) };

static long count, (*rows)[WORDS];
static volatile int may_go_on;

/* Stands for a long kernel on queues 1 and 2, so that all later work is unfinished at once. */
static void stall(void) {
  volatile int *flag = &may_go_on;
  for (int queue = 1; queue <= 2; queue++) {
#pragma acc serial async(queue) deviceptr(flag)
    while (!*flag) usleep(100);
  }
}

static void drain(void) {
  may_go_on = 1;
  acc_wait_all();
}

static void add_one(long *row, int queue) {
#pragma acc parallel copy(row[0 : WORDS]) async(queue)
  row[0]++;
}

static void require_rows(long value) {
  for (long i = 0; i < count; i++) require(rows[i][0] == value, "a row");
}

static void downloads(void) {
  acc_copyin(rows, count * ROW_BYTES);
  for (long i = 0; i < count; i++) rows[i][0] = 1;
  stall();
  for (long i = 0; i < count; i++) acc_update_self_async(rows[i], ROW_BYTES, 1);
  drain();
  require_rows(0);
}

static void uploads(void) {
  acc_copyin(rows, count * ROW_BYTES);
  for (long i = 0; i < count; i++) rows[i][0] = 1;
  stall();
  for (long i = 0; i < count; i++) acc_update_device_async(rows[i], ROW_BYTES, 1 + (int)(i % 2));
  drain();
  acc_copyout(rows, count * ROW_BYTES);
  require_rows(1);
}

static void constructs(void) {
  stall();
  for (long i = 0; i < count; i++) add_one(rows[i], 1 + (int)(i % 2));
  drain();
  require_rows(1);
}

/* Every fourth row is present, so that the graph has both ranges to hold and copies to make. */
static void graph(void) {
  for (long i = 0; i < count; i += 4) acc_copyin(rows[i], ROW_BYTES);
  accx_begin_graph(1);
  for (long i = 0; i < count; i++) add_one(rows[i], 1);
  accx_graph_t recorded = accx_end_graph(1);
  for (int replay = 0; replay < 2; replay++) accx_replay_graph(recorded, 1);
  acc_wait(1);
  accx_destroy_graph(recorded);
  for (long i = 0; i < count; i += 4) acc_copyout(rows[i], ROW_BYTES);
  require_rows(2);
}

/* The folder has libraries called 0, 1 and so on. Each is opened, and then runs a kernel. */
static void libraries(const char *folder) {
  for (long i = 0; i < count; i++) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%ld", folder, i);
    void *library = dlopen(path, RTLD_LAZY);
    require(library != NULL, "a library");
    int (*add)(int value, int device) = (int (*)(int, int))dlsym(library, "plugin_add");
    require(add(1, 0) == 2, "a library's result");
  }
}

int main(int argc, char **argv) {
  require(argc >= 3, "the arguments");
  count = strtol(argv[2], NULL, 10);
  rows = calloc(count, ROW_BYTES);
  acc_init(acc_device_not_host);
  double start = now();
  if (strcmp(argv[1], "downloads") == 0)
    downloads();
  else if (strcmp(argv[1], "uploads") == 0)
    uploads();
  else if (strcmp(argv[1], "constructs") == 0)
    constructs();
  else if (strcmp(argv[1], "graph") == 0)
    graph();
  else
    libraries(argv[argc - 1]);
  report("GOACC_parallel_keyed", now() - start);
  return 0;
}
