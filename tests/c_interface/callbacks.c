// Completions and host functions that wait for the work behind them. The argument is the type of device.
#define _GNU_SOURCE
#include <offload.h>

#include "api.h"
#include <semaphore.h>
#include <unistd.h>

ol_result_t olLaunchHostFunction(ol_queue_handle_t queue, void (*function)(void *), void *data);
ol_result_t olGetEventInfo(ol_event_handle_t event, int property, size_t size, void *value);
enum { EVENT_IS_COMPLETE = 1 };

static ol_device_handle_t device, host;
static ol_queue_handle_t queue, waiter, unrelated;
static olx_graph_handle_t graph;
static olx_lease_handle_t lease;
static void *memory;
static int calls, mapped = 5;
static olx_map_item_t item = {&mapped, sizeof mapped, OLX_MAP_TO | OLX_MAP_FROM};
static sem_t all_submitted;

static void hold_queue(void *unused) { sem_wait(&all_submitted); }

static void wait_for_everything(void *unused) {
  static int back;
  ol_event_handle_t event;
  OK(olxMemcpy(queue, &back, host, memory, device, sizeof back, NULL));
  FAILS(olxSyncQueue(queue, NULL), INVALID_QUEUE);
  FAILS(olxSyncQueue(waiter, NULL), INVALID_QUEUE);
  OK(olCreateEvent(queue, &event));
  FAILS(olSyncEvent(event), INVALID_QUEUE);
  FAILS(olxReplayGraph(graph, NULL, NULL), INVALID_QUEUE);
  FAILS(olxDestroyGraph(graph), INVALID_QUEUE);
  FAILS(olShutDown(), INVALID_QUEUE);
  OK(olxSyncQueue(unrelated, NULL));
  calls++;
}

// Unlike a completion, it keeps even a GPU from the upload behind it.
static void host_function(void *data) {
  FAILS(olxMapExit(lease, NULL, &item, 1, NULL), INVALID_QUEUE);
  wait_for_everything(data);
}

static void completed(void *context, uint64_t token, uint64_t start, uint64_t end) { wait_for_everything(context); }

static void wait_from(bool is_completion) {
  ol_queue_handle_t recorder;
  ol_event_handle_t behind;
  olx_listener_t listener = {.Wanted = OLX_FILL, .Completed = completed};
  OK(olxCreateRecorder(device, &recorder));
  OK(olxMemFill(recorder, memory, 1, "\7", sizeof(int), NULL));
  OK(olxTakeGraph(recorder, &graph));

  OK(olLaunchHostFunction(queue, hold_queue, NULL));
  if (is_completion)
    OK(olxMemFill(queue, memory, 1, "\1", sizeof(int), &listener));
  else
    OK(olLaunchHostFunction(queue, host_function, NULL));
  // The call has returned, so the struct is the program's again.
  memset(&listener, 0xff, sizeof listener);
  OK(olxReplayGraph(graph, queue, NULL));
  OK(olxMapEnter(lease, queue, &item, 1, NULL));
  OK(olCreateEvent(queue, &behind));
  OK(olWaitEvents(waiter, &behind, 1));
  calls = 0;
  sem_post(&all_submitted);

  // Polling alone delivers the completion.
  for (bool is_complete = false; !is_complete; usleep(100))
    if (olGetEventInfo(behind, EVENT_IS_COMPLETE, sizeof is_complete, &is_complete)) break;
  EQUAL(calls, 1);

  // What was refused has changed nothing.
  int value = 0;
  OK(olxSyncQueue(queue, NULL));
  OK(olxSyncQueue(waiter, NULL));
  OK(olxMemcpy(NULL, &value, host, memory, device, sizeof value, NULL));
  EQUAL(value, 0x07070707);
  mapped = 0;
  OK(olxMapExit(lease, NULL, &item, 1, NULL));
  EQUAL(mapped, 5);
  OK(olxDestroyGraph(graph));
}

int main(int argc, char **argv) {
  sem_init(&all_submitted, 0, 0);
  OK(olInit());
  device = find_device(argv[1], 0), host = find_device("host", 0);
  OK(olCreateQueue(device, &queue));
  OK(olCreateQueue(device, &waiter));
  OK(olCreateQueue(device, &unrelated));
  OK(olxTakeLease(device, &lease));
  OK(olxMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof(int), &memory, NULL));
  wait_from(true);
  wait_from(false);
  OK(olShutDown());
  return conclude("olInit");
}
