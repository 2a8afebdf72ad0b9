/* Kernels that were launched through liboffload's C interface print and exit. TEST_IMAGE is rpc_exchange.ptx, or its
 * cubin. */
#define _GNU_SOURCE
#include <stdbool.h>

#include <OffloadAPI.h>

#include "../c_interface/api.h"

enum { EXIT = 0x63000001, PUTS = 0x63000005, WAITS = -1 };

typedef struct {
  uint64_t first, second;
  int32_t opcode, waits;
} Exchange;

static void run(ol_device_handle_t device, const Exchange *exchanges, int count) {
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  OK(olCreateProgram(device, image, read_image(), &program));
  OK(olGetSymbol(program, "exchange", OL_SYMBOL_KIND_KERNEL, &kernel));
  OK(olCreateQueue(device, &queue));
  for (int i = 0; i < count; i++)
    OK(olLaunchKernel(queue, device, kernel, exchanges + i, sizeof(Exchange), &ONE_THREAD));
  OK(olSyncQueue(queue));
  puts("finished");
  OK(olDestroyProgram(program));
}

int main(int argc, char **argv) {
  OK(olInit());
  ol_device_handle_t device = find_device("gpu", 0);
  run(device, (Exchange[]){{2, 'h' | 'i' << 8, PUTS, WAITS}}, 1);
  if (argc > 1) run(device, (Exchange[]){{0, 0, EXIT, WAITS}, {3, 0, EXIT, 0}}, 2);
  return failures != 0;
}
