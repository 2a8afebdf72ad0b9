/* Through the C interface: a launch with a shape, and a labelled block whose release waits for another queue. */
#define _GNU_SOURCE
#include <offload.h>

#include "../c_interface/api.h"
#include <offload-label.h>
#include <semaphore.h>

ol_result_t olLaunchHostFunction(ol_queue_handle_t queue, void (*function)(void *), void *argument);

static void hold(void *gate) { sem_wait(gate); }

int main(int argc, char **argv) {
  ol_queue_handle_t first, second;
  ol_program_handle_t program;
  ol_symbol_handle_t increment;
  ol_event_handle_t done;
  void *cell, *waiting;
  sem_t gate;
  sem_init(&gate, 0, 0);
  OK(olInit());
  ol_device_handle_t device = find_device(argv[1], 0);
  OK(olCreateQueue(device, &first));
  OK(olCreateQueue(device, &second));
  OK(olxCreateProgram(device, image, read_image(), &program, NULL));
  OK(olGetSymbol(program, "increment", OL_SYMBOL_KIND_KERNEL, &increment));
  OK(olxQueueAlloc(first, 8, &cell, NULL));
  OK(olxQueueAlloc(second, 4096, &waiting, NULL));
  offload_label(waiting, 4096, "scratch");

  const ol_kernel_launch_size_args_t sizes = {2, {3, 2, 1}, {4, 1, 1}, 0};
  OK(olLaunchHostFunction(first, hold, &gate));
  OK(olxLaunchKernel(first, device, increment, &cell, sizeof cell, &sizes, NULL));
  OK(olCreateEvent(first, &done));
  OK(olWaitEvents(second, &done, 1));
  OK(olxQueueFree(second, waiting, NULL));
  sem_post(&gate);
  OK(olShutDown());
  return failures;
}
