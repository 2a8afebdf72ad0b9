/* Work that a trace can easily misrepresent. The argument names a scenario. */
#define _GNU_SOURCE
#include <offload.h>

#include "api.h"

static ol_device_handle_t device, host;
static ol_symbol_handle_t increment;
static ol_queue_handle_t queue;
static olx_lease_handle_t lease;

static void add_one(ol_queue_handle_t on, void *cell) {
  OK(olxLaunchKernel(on, device, increment, &cell, sizeof cell, &ONE_THREAD, NULL));
}

static void hold(void *is_open) {
  while (!__atomic_load_n((int *)is_open, __ATOMIC_ACQUIRE)) {
  }
}

/* Each upload is submitted with the same bytes in its source, and finds other ones there. */
static void changing_source(void) {
  void *source, *target;
  int is_open = 0;
  OK(olxMemAlloc(device, OL_ALLOC_TYPE_HOST, 64, &source, NULL));
  OK(olxMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 64, &target, NULL));
  memset(source, 0, 64);
  ol_result_t (*call)(ol_queue_handle_t, void (*)(void *), void *) = dlsym(RTLD_DEFAULT, "olLaunchHostFunction");
  OK(call(queue, hold, &is_open));
  for (int i = 0; i < 4; i++) {
    add_one(queue, source);
    OK(olxMemcpy(queue, target, device, source, host, 64, NULL));
    add_one(queue, target);
  }
  __atomic_store_n(&is_open, 1, __ATOMIC_RELEASE);
  OK(olxSyncQueue(queue, NULL));
}

/* The graph gets one item for itself, and releases one that was mapped before it. */
static void graph(void) {
  static long own[8], earlier[8];
  olx_map_item_t items[] = {{own, sizeof own, OLX_MAP_TO | OLX_MAP_FROM, "own", NULL},
                            {earlier, sizeof earlier, OLX_MAP_TO | OLX_MAP_FROM, "earlier", NULL}};
  ol_queue_handle_t recorder;
  olx_graph_handle_t graph;
  OK(olxCreateRecorder(device, &recorder));
  OK(olxMapEnter(lease, NULL, &items[1], 1, NULL));
  OK(olxMapEnter(lease, recorder, &items[0], 1, NULL));
  add_one(recorder, items[0].Device), add_one(recorder, items[1].Device);
  OK(olxMapExit(lease, recorder, items, 2, NULL));
  OK(olxTakeGraph(recorder, &graph));
  for (int i = 0; i < 3; i++) OK(olxReplayGraph(graph, NULL, NULL));
  EQUAL(own[0] + earlier[0], 6);
}

static void extremes(void) {
  static char name[70001], cells[8];
  olx_map_item_t item = {cells, sizeof cells, OLX_MAP_TO, memset(name, 'x', sizeof name - 1), NULL};
  void *memory;
  OK(olxMapEnter(lease, NULL, &item, 1, NULL));
  FAILS(olxMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (size_t)1 << 60, &memory, NULL), OUT_OF_RESOURCES);
}

int main(int argc, char **argv) {
  ol_program_handle_t program;
  OK(olInit());
  device = find_device("cpu", 0), host = find_device("host", 0);
  OK(olxCreateProgram(device, image, read_image(), &program, NULL));
  OK(olGetSymbol(program, "increment", OL_SYMBOL_KIND_KERNEL, &increment));
  OK(olCreateQueue(device, &queue));
  OK(olxTakeLease(device, &lease));
  if (!strcmp(argv[1], "changing_source")) changing_source();
  if (!strcmp(argv[1], "graph")) graph();
  if (!strcmp(argv[1], "extremes")) extremes();
  OK(olShutDown());
  return conclude("olInit");
}
