// The harness makes the kernel fault on the first of two GPUs. The argument says who is the first to ask.
#define _GNU_SOURCE
#include <offload.h>

#include "api.h"

int main(int argc, char **argv) {
  const char *asker = argc > 1 ? argv[1] : "";
  ol_queue_handle_t faulty, other;
  ol_program_handle_t program;
  ol_symbol_handle_t add;
  ol_event_handle_t end;
  long arguments[7] = {0};
  OK(olInit());
  ol_device_handle_t device = find_device("gpu", 0);
  OK(olCreateQueue(device, &faulty));
  OK(olCreateQueue(find_device("gpu", 1), &other));
  OK(olxCreateProgram(device, image, read_image(), &program, NULL));
  OK(olGetSymbol(program, "add", OL_SYMBOL_KIND_KERNEL, &add));
  OK(olxLaunchKernel(faulty, device, add, arguments, sizeof arguments, &ONE_THREAD, NULL));
  OK(olCreateEvent(faulty, &end));

  if (strcmp(asker, "other GPU") == 0) {
    OK(olWaitEvents(other, &end, 1));
    FAILS(olxSyncQueue(other, NULL), BACKEND_FAILURE);
  } else if (strcmp(asker, "event") == 0) {
    FAILS(olSyncEvent(end), BACKEND_FAILURE);
  } else if (strcmp(asker, "nobody, and destroyed") == 0) {
    OK(olDestroyQueue(faulty));
  }
  if (strncmp(asker, "nobody", 6) == 0)
    FAILS(olShutDown(), BACKEND_FAILURE);
  else
    OK(olShutDown());
  FAILS(olCreateQueue(device, &other), UNINITIALIZED);
  return conclude("olInit");
}
