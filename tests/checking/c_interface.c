/* Sums an array through the C interface, with the mistake that the argument names. */
#define _GNU_SOURCE
#include <offload.h>

#include "../c_interface/api.h"

enum { CELLS = 100, BYTES = CELLS * sizeof(long) };

static const char *mistake;

static bool makes(const char *name) { return !strcmp(mistake, name); }

int main(int argc, char **argv) {
  mistake = argv[1];
  ol_program_handle_t program;
  ol_symbol_handle_t sum;
  ol_queue_handle_t queue;
  olx_lease_handle_t lease;
  OK(olInit());
  ol_device_handle_t device = find_device("cpu", 0);
  OK(olxCreateProgram(device, image, read_image(), &program, NULL));
  OK(olGetSymbol(program, "sum", OL_SYMBOL_KIND_KERNEL, &sum));
  OK(olCreateQueue(device, &queue));
  OK(olxTakeLease(device, &lease));

  long *cells = malloc(BYTES), *total;
  for (int i = 0; i < CELLS; i++) cells[i] = 1;
  OK(olxMemAlloc(device, OL_ALLOC_TYPE_MANAGED, sizeof *total, (void **)&total, NULL));
  olx_map_item_t item = {cells, BYTES, makes("unwritten-read") ? 0 : OLX_MAP_TO, "cells", NULL};
  OK(olxMapEnter(lease, queue, &item, 1, NULL)); // the entry
  OK(olxSyncQueue(queue, NULL));
  if (makes("stale-read")) cells[5] = 2;
  if (makes("after-release")) OK(olxMapExit(lease, queue, &item, 1, NULL));

  struct {
    long *cells, count, *total;
  } arguments = {makes("unmapped-access") ? cells : item.Device, CELLS + makes("outside-section"), total};
  olxLaunchKernel(queue, device, sum, &arguments, sizeof arguments, &ONE_THREAD, NULL); // the launch
  olxSyncQueue(queue, NULL);
  if (makes("nothing")) EQUAL(*total, CELLS);
  if (makes("left-mapped")) return 0;
  olxMapExit(lease, queue, &item, 1, NULL);
  olShutDown();
  free(cells);
  return conclude("olInit");
}
