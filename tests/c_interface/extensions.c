/* Uses only this runtime's header: listeners, leases, mapped data, graphs, and bad input. Its argument is a type of
 * device, of which there must be two. */
#define _GNU_SOURCE
#include <offload.h>

#include "api.h"

static ol_device_handle_t device, other, host;
static ol_queue_handle_t queue;
static ol_program_handle_t program;
static ol_symbol_handle_t increment;

typedef struct {
  olx_listener_t listener;
  char letters[64], last_name[64];
  int begun, completed;
} ear;

static void on_begin(void *context, const olx_operation_t *operation, uint64_t *token) {
  *token = 100 + ((ear *)context)->begun++;
  CHECK(operation->Device == device);
}

static void on_end(void *context, const olx_operation_t *operation, uint64_t token, ol_result_t result) {
  ear *own = context;
  CHECK(token >= 100);
  own->letters[strlen(own->letters)] = (char)(result ? '!' : "ARCFKLUMNW"[__builtin_ctz(operation->Kind)]);
  if (operation->Name) snprintf(own->last_name, sizeof own->last_name, "%s", operation->Name);
}

static void on_completed(void *context, uint64_t token, uint64_t start, uint64_t end) {
  CHECK(token >= 100 && start > 0 && start <= end);
  __atomic_fetch_add(&((ear *)context)->completed, 1, __ATOMIC_RELAXED);
}

static const olx_listener_t *listen_to(ear *own, uint32_t kinds) {
  *own = (ear){{kinds, own, on_begin, on_end, on_completed}};
  return &own->listener;
}

#define HEARD(own, expected)                                                                                           \
  if (strcmp((own).letters, expected) != 0) printf("line %d: heard %s\n", __LINE__, (own).letters), failures++

static ol_result_t add_one(ol_queue_handle_t on, void *cell, const olx_listener_t *listener) {
  return olxLaunchKernel(on, device, increment, &cell, sizeof cell, &ONE_THREAD, listener);
}

static void each_call_has_its_own_listener(void) {
  ear first, second;
  const olx_listener_t *all = listen_to(&first, OLX_EVERYTHING), *copies = listen_to(&second, OLX_COPY);
  long value = 0;
  void *cell, *huge;
  OK(olxQueueAlloc(queue, sizeof value, &cell, all));
  OK(olxMemFill(queue, cell, 1, "", sizeof value, all));
  OK(add_one(queue, cell, all));
  OK(add_one(queue, cell, copies));
  OK(olxMemcpy(queue, &value, host, cell, device, sizeof value, copies));
  OK(olxQueueFree(queue, cell, all));
  OK(olxSyncQueue(queue, all));
  FAILS(olxMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (size_t)1 << 60, &huge, all), OUT_OF_RESOURCES);
  EQUAL(value, 2);
  HEARD(first, "AFKRW!");
  HEARD(second, "C");
  CHECK(first.begun == 6 && first.completed == 2 && second.completed == 1);
  EQUAL(strcmp(first.last_name, "increment"), 0);
}

static void leases_share_one_table(void) {
  ear own;
  long values[2] = {10, 20}, absent = 0;
  void *found;
  olx_lease_handle_t first, second;
  olx_map_item_t items[] = {{values, sizeof values, OLX_MAP_TO | OLX_MAP_FROM, "values"},
                            {&absent, sizeof absent, OLX_MAP_PRESENT, "absent"}};
  OK(olxTakeLease(device, &first));
  OK(olxTakeLease(device, &second));
  ol_result_t refusal = olxMapEnter(first, NULL, items, 2, NULL);
  CHECK(code_of(refusal) == OL_ERRC_NOT_FOUND && strstr(refusal->Details, "'absent'"));
  OK(olxMapFind(first, values, sizeof values, &found));
  CHECK(!found);

  OK(olxMapEnter(first, NULL, items, 1, listen_to(&own, OLX_EVERYTHING)));
  HEARD(own, "AMC");
  EQUAL(strcmp(own.last_name, "values"), 0);
  OK(olxMapEnter(second, queue, items, 1, listen_to(&own, OLX_EVERYTHING)));
  OK(olxMapFind(second, values + 1, sizeof(long), &found));
  CHECK(found == (long *)items[0].Device + 1 && found != values + 1);
  OK(add_one(NULL, found, NULL));
  OK(olxMapExit(first, NULL, items, 1, &own.listener));
  EQUAL(values[1], 20);
  FAILS(olxMapUpdate(second, NULL, items, 1, NULL), INVALID_ARGUMENT);
  HEARD(own, "");

  items[0].Flags = OLX_MAP_FROM;
  OK(olxMapUpdate(second, NULL, items, 1, &own.listener));
  CHECK(values[0] == 10 && values[1] == 21);
  OK(olxGiveBackLease(second, &own.listener));
  HEARD(own, "CNR");
  FAILS(olxMapFind(second, values, 1, &found), INVALID_ARGUMENT);
  OK(olxGiveBackLease(first, NULL));
}

static void graphs_replay(void) {
  ear own;
  static long in, out;
  void *cell;
  ol_queue_handle_t recorder;
  ol_event_handle_t event;
  olx_graph_handle_t graph;
  OK(olxCreateRecorder(device, &recorder));
  OK(olxQueueAlloc(recorder, sizeof in, &cell, NULL));
  OK(olxMemcpy(recorder, cell, device, &in, host, sizeof in, NULL));
  OK(add_one(recorder, cell, NULL));
  FAILS(olxSyncQueue(recorder, NULL), INVALID_QUEUE);
  FAILS(olCreateEvent(recorder, &event), INVALID_QUEUE);
  OK(add_one(recorder, cell, NULL));
  OK(olxMemcpy(recorder, &out, host, cell, device, sizeof out, NULL));
  OK(olxQueueFree(recorder, cell, NULL));
  FAILS(olxTakeGraph(queue, &graph), INVALID_QUEUE);
  OK(olxTakeGraph(recorder, &graph));
  FAILS(olxReplayGraph(graph, recorder, NULL), INVALID_QUEUE);
  OK(olDestroyQueue(recorder));
  EQUAL(out, 0);

  for (in = 1; in <= 3; in++) {
    OK(olxReplayGraph(graph, queue, NULL));
    OK(olxSyncQueue(queue, NULL));
    EQUAL(out, in + 2);
  }
  OK(olxReplayGraph(graph, NULL, listen_to(&own, OLX_EVERYTHING)));
  HEARD(own, "ACKKCR");
  EQUAL(out, 6);
  OK(olxDestroyGraph(graph));
  FAILS(olxReplayGraph(graph, queue, NULL), INVALID_ARGUMENT);
}

static void bad_input_harms_nothing(void) {
  long value = 7, pair[2];
  void *cell;
  ol_queue_handle_t gone, elsewhere;
  ol_event_handle_t event;
  ol_program_handle_t unloaded;
  ol_symbol_handle_t symbol;
  OK(olCreateQueue(other, &elsewhere));
  OK(olCreateQueue(device, &gone));
  OK(olCreateEvent(gone, &event));
  OK(olDestroyEvent(event));
  OK(olDestroyQueue(gone));
  OK(olxMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof value, &cell, NULL));
  OK(olxMemcpy(NULL, cell, device, &value, host, sizeof value, NULL));

  FAILS(olDestroyQueue(gone), INVALID_QUEUE);
  FAILS(add_one(gone, cell, NULL), INVALID_QUEUE);
  FAILS(add_one((ol_queue_handle_t)program, cell, NULL), INVALID_QUEUE);
  FAILS(add_one(elsewhere, cell, NULL), INVALID_DEVICE);
  FAILS(olSyncEvent(event), INVALID_EVENT);
  FAILS(olWaitEvents(queue, &event, 1), INVALID_EVENT);
  FAILS(olCreateQueue((ol_device_handle_t)&value, &gone), INVALID_DEVICE);
  FAILS(olxMemcpy(NULL, cell, device, pair, host, sizeof pair, NULL), INVALID_SIZE);
  FAILS(olxMemcpy(NULL, cell, other, pair, host, sizeof value, NULL), INVALID_DEVICE);
  FAILS(olxMemFill(NULL, cell, 1, "", SIZE_MAX, NULL), INVALID_SIZE);
  FAILS(olxMemFree((char *)cell + 1, NULL), INVALID_ARGUMENT);
  FAILS(olxMemAlloc(device, (ol_alloc_type_t)3, 8, (void **)pair, NULL), INVALID_ENUMERATION);
  ol_kernel_launch_size_args_t none = {1, {0, 1, 1}, {1, 1, 1}, 0};
  FAILS(olxLaunchKernel(queue, device, increment, &cell, sizeof cell, &none, NULL), INVALID_SIZE);

  FAILS(olxCreateProgram(device, "no image at all", 16, &unloaded, NULL), INVALID_BINARY);
  FAILS(olxCreateProgram(device, image, 100, &unloaded, NULL), INVALID_BINARY);
  OK(olxCreateProgram(device, image, read_image(), &unloaded, NULL));
  OK(olGetSymbol(unloaded, "increment", OL_SYMBOL_KIND_KERNEL, &symbol));
  OK(olxDestroyProgram(unloaded, NULL));
  FAILS(olxLaunchKernel(queue, device, symbol, &cell, sizeof cell, &ONE_THREAD, NULL), INVALID_ARGUMENT);

  OK(add_one(NULL, cell, NULL));
  OK(olxMemcpy(NULL, &value, host, cell, device, sizeof value, NULL));
  EQUAL(value, 8);
  OK(add_one(queue, cell, NULL));
  OK(olShutDown());
  FAILS(add_one(queue, cell, NULL), UNINITIALIZED);
  FAILS(olShutDown(), UNINITIALIZED);
  OK(olInit());
  FAILS(olxSyncQueue(queue, NULL), INVALID_QUEUE);
  FAILS(olxMemFree(cell, NULL), INVALID_ARGUMENT);
}

int main(int argc, char **argv) {
  ear own;
  OK(olInit());
  host = find_device("host", 0), device = find_device(argv[1], 0), other = find_device(argv[1], 1);
  OK(olCreateQueue(device, &queue));
  OK(olxCreateProgram(device, image, read_image(), &program, listen_to(&own, OLX_LOAD)));
  HEARD(own, "L");
  OK(olGetSymbol(program, "increment", OL_SYMBOL_KIND_KERNEL, &increment));
  each_call_has_its_own_listener();
  leases_share_one_table();
  graphs_replay();
  bad_input_harms_nothing();
  OK(olShutDown());
  return conclude("olInit");
}
