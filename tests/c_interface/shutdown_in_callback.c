/* A host function shuts OpenACC down, while the work behind it uses OpenACC's data. */
#define _GNU_SOURCE
#include <offload.h>
#include <openacc.h>
#include <unistd.h>

#include "api.h"

ol_result_t olLaunchHostFunction(ol_queue_handle_t queue, void (*function)(void *), void *argument);

static void shut_down(void *is_queued) {
  while (!__atomic_load_n((int *)is_queued, __ATOMIC_ACQUIRE)) usleep(100);
  acc_shutdown(acc_device_not_host);
}

int main(void) {
  int data[8] = {1}, is_queued = 0;
  olx_map_item_t item = {data, sizeof data, OLX_MAP_FROM};
  olx_lease_handle_t lease;
  ol_queue_handle_t queue;
  OK(olInit());
  ol_device_handle_t device = find_device("cpu", 0);
  OK(olxTakeLease(device, &lease)), OK(olCreateQueue(device, &queue));
  acc_copyin(data, sizeof data);
  OK(olLaunchHostFunction(queue, shut_down, &is_queued));
  OK(olxMapUpdate(lease, queue, &item, 1, NULL));
  __atomic_store_n(&is_queued, 1, __ATOMIC_RELEASE);
  OK(olxSyncQueue(queue, NULL));
  return 0;
}
