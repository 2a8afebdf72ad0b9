/* An OMPT tool's records have the device's own times, on the clock that the tool can read. */
#include "check.h"
#include <omp-tools.h>
#include <unistd.h>

enum { MOST = 64 };

static ompt_device_t *device;
static ompt_function_lookup_t find;
#define CALL(name) ((name##_t)find(#name))

static struct span {
  enum { UPLOAD, KERNEL, DOWNLOAD } kind;
  ompt_device_time_t start, end;
} spans[MOST];
static int count;
static unsigned granted_teams;

static void on_request(int number, ompt_buffer_t **buffer, size_t *bytes) { *buffer = malloc(*bytes = 1 << 16); }

static void take(const ompt_record_ompt_t *record) {
  if (record->type == ompt_callback_target_submit) {
    spans[count++ % MOST] = (struct span){KERNEL, record->time, record->record.target_kernel.end_time};
    granted_teams = record->record.target_kernel.granted_num_teams;
  }
  const ompt_record_target_data_op_t *data = &record->record.target_data_op;
  if (record->type != ompt_callback_target_data_op) return;
  if (data->optype == ompt_target_data_transfer_to_device)
    spans[count++ % MOST] = (struct span){UPLOAD, record->time, data->end_time};
  if (data->optype == ompt_target_data_transfer_from_device)
    spans[count++ % MOST] = (struct span){DOWNLOAD, record->time, data->end_time};
}

static void on_complete(int number, ompt_buffer_t *buffer, size_t bytes, ompt_buffer_cursor_t cursor, int is_owned) {
  for (int more = bytes > 0; more; more = CALL(ompt_advance_buffer_cursor)(device, buffer, bytes, cursor, &cursor))
    take(CALL(ompt_get_record_ompt)(buffer, cursor));
  free(buffer);
}

static void on_initialize(int number, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup,
                          const char *text) {
  printf("type %s\n", type);
  device = handle, find = lookup;
  CALL(ompt_set_trace_ompt)(device, 1, 0);
  CALL(ompt_start_trace)(device, on_request, on_complete);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ((ompt_set_callback_t)lookup("ompt_set_callback"))(ompt_callback_device_initialize, (ompt_callback_t)on_initialize);
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, NULL, {0}};
  return &result;
}

static long spins(void) {
  const char *setting = getenv("SPINS");
  return setting ? strtol(setting, NULL, 10) : 20000000;
}

static void spin(void) {
  long steps = spins();
  long state[2] = {1, 0};
#pragma omp target teams distribute num_teams(2) map(state)
  for (int team = 0; team < 2; team++)
    for (int i = 0; i < steps; i++) state[team] = (state[team] * 31 + 7) % 1000003;
}

#ifdef BEHIND_HIP
static ompt_device_time_t freed_at;

static void occupy(void *unused) {
  usleep(300000);
  freed_at = CALL(ompt_get_device_time)(device);
}

/* The harness gives all streams one hardware queue, so the runtime's work waits for this. */
static void occupy_the_queue(void) {
  void *hip = dlopen("libamdhip64.so", RTLD_LAZY);
  EQUAL(((int (*)(void *, void (*)(void *), void *))dlsym(hip, "hipLaunchHostFunc"))(NULL, occupy, NULL), 0);
}

/* The clocks are matched again after a second, here while the queue is busy. */
static void check_times_behind_other_work(void) {
  usleep(1100000);
  for (int round = 0; round < 2; round++) {
    count = 0;
    occupy_the_queue();
    spin();
    CALL(ompt_flush_trace)(device);
    CHECK(spans[UPLOAD].start + 50000000 >= freed_at);
  }
}
#endif

int main(void) {
  spin();
  CALL(ompt_flush_trace)(device);
  count = 0;
  ompt_device_time_t before = CALL(ompt_get_device_time)(device);
  spin();
  ompt_device_time_t after = CALL(ompt_get_device_time)(device);
  CALL(ompt_flush_trace)(device);

  EQUAL(count, 3), EQUAL(granted_teams, 2);
  for (int i = 0; i < 3; i++) EQUAL(spans[i].kind, i), CHECK(spans[i].start <= spans[i].end);
  CHECK(spans[UPLOAD].end <= spans[KERNEL].start), CHECK(spans[KERNEL].end <= spans[DOWNLOAD].start);
  CHECK(before <= spans[UPLOAD].start), CHECK(spans[DOWNLOAD].end <= after);
  /* No processor does a step in less than a nanosecond, and the call that queues the kernel takes far less. */
  CHECK(spans[KERNEL].end - spans[KERNEL].start >= spins());
#ifdef BEHIND_HIP
  check_times_behind_other_work();
#endif
  return finish();
}
