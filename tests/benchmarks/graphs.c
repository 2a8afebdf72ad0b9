/* 100 small launches through the core's C interface, and a wait for them. Its argument is "submitted" or "replayed". */
#include "measure.h"
#include <offload.h>

static ol_device_handle_t device;
static ol_queue_handle_t queue;
static ol_symbol_handle_t increment;
static olx_graph_handle_t graph;
static long *cell, launches;

static void succeed(ol_result_t result) { require(!result, result ? result->Details : ""); }

static bool choose_cpu(ol_device_handle_t candidate, void *unused) {
  ol_device_type_t type;
  succeed(olGetDeviceInfo(device = candidate, OL_DEVICE_INFO_TYPE, sizeof type, &type));
  return type != OL_DEVICE_TYPE_CPU;
}

static void launch_hundred(ol_queue_handle_t on) {
  const ol_kernel_launch_size_args_t sizes = {1, {1, 1, 1}, {1, 1, 1}, 0};
  for (int i = 0; i < 100; i++) succeed(olxLaunchKernel(on, device, increment, &cell, sizeof cell, &sizes, NULL));
}

static void hundreds(long count) {
  for (long i = 0; i < count; i++) {
    graph ? succeed(olxReplayGraph(graph, queue, NULL)) : launch_hundred(queue);
    succeed(olxSyncQueue(queue, NULL));
  }
  launches += 100 * count;
  require(*cell == launches, "the count");
}

int main(int argc, char **argv) {
  static char image[1 << 20];
  FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
  require(file != NULL, "the arguments are a workload and the kernels");
  ol_program_handle_t program;
  ol_queue_handle_t recorder;
  succeed(olInit());
  succeed(olIterateDevices(choose_cpu, NULL));
  succeed(olCreateQueue(device, &queue));
  succeed(olxCreateProgram(device, image, fread(image, 1, sizeof image, file), &program, NULL));
  succeed(olGetSymbol(program, "increment", OL_SYMBOL_KIND_KERNEL, &increment));
  succeed(olxMemAlloc(device, OL_ALLOC_TYPE_MANAGED, sizeof *cell, (void **)&cell, NULL));
  *cell = 0;
  if (strcmp(argv[1], "replayed") == 0) {
    succeed(olxCreateRecorder(device, &recorder));
    launch_hundred(recorder);
    succeed(olxTakeGraph(recorder, &graph));
  }
  report("olInit", repeat(hundreds, 1024));
  return 0;
}
