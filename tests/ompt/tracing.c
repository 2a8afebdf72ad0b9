/* Device tracing. The first argument names the scenario, and the second is the size of a buffer in records. */
#include "check.h"
#include <omp-tools.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_IDS = 1 << 20, THREADS = 8, ROUNDS = 2000 };

static ompt_device_t *device;
static ompt_function_lookup_t find;
#define CALL(name) ((name##_t)find(#name))

static size_t buffer_bytes;
static int flushes_in_callbacks, is_final_flush_due;
static atomic_int buffers_out, couriers;
static atomic_ulong last_id;
static _Thread_local ompt_id_t region_id, kernel_id;

/* What has been handed over. The runtime does that on one thread at a time. */
static atomic_int counts[ompt_callback_error + 1], natives;
static atomic_char times_seen[MAX_IDS];
static ompt_record_ompt_t newest[ompt_callback_error + 1];
static ompt_record_abstract_t newest_native;
static ompt_id_t newest_native_id;
static size_t mapped_bytes;

static void on_request(int number, ompt_buffer_t **buffer, size_t *bytes) {
  if (flushes_in_callbacks) CALL(ompt_flush_trace)(device);
  if (!buffer_bytes) return;
  buffers_out++;
  *buffer = malloc(*bytes = buffer_bytes);
}

static void take(ompt_buffer_t *buffer, ompt_buffer_cursor_t cursor) {
  if (CALL(ompt_get_record_type)(buffer, cursor) == ompt_record_native) {
    CHECK(!CALL(ompt_get_record_ompt)(buffer, cursor));
    newest_native = *CALL(ompt_get_record_abstract)(CALL(ompt_get_record_native)(buffer, cursor, &newest_native_id));
    natives++;
    return;
  }
  const ompt_record_ompt_t *record = CALL(ompt_get_record_ompt)(buffer, cursor);
  newest[record->type] = *record;
  counts[record->type]++;
  if (record->type == ompt_callback_target_submit) times_seen[record->record.target_kernel.host_op_id]++;
  if (record->type == ompt_callback_target_map)
    for (unsigned i = 0; i < record->record.target_map.nitems; i++) mapped_bytes += record->record.target_map.bytes[i];
}

static void on_complete(int number, ompt_buffer_t *buffer, size_t bytes, ompt_buffer_cursor_t cursor, int is_owned) {
  if (couriers++ != 0 || !is_owned) CHECK(!"one buffer at a time, and owned");
  if (flushes_in_callbacks) CALL(ompt_flush_trace)(device);
  for (int more = bytes > 0; more; more = CALL(ompt_advance_buffer_cursor)(device, buffer, bytes, cursor, &cursor))
    take(buffer, cursor);
  free(buffer);
  buffers_out--, couriers--;
}

static void on_region(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int number, ompt_data_t *task,
                      ompt_data_t *target_task, ompt_data_t *target, const void *code) {
  if (endpoint == ompt_scope_begin) region_id = target->value = ++last_id;
}

static void on_submit(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id, unsigned teams) {
  if (endpoint == ompt_scope_begin) kernel_id = *id = ++last_id;
  if (endpoint == ompt_scope_end && flushes_in_callbacks) {
    CALL(ompt_flush_trace)(device);
    if (times_seen[*id] != 1) CHECK(!"a flush has the kernel that has just ended");
  }
}

static void on_initialize(int number, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup,
                          const char *text) {
  device = handle, find = lookup;
  EQUAL(CALL(ompt_set_trace_ompt)(device, 1, 0), ompt_set_always);
  EQUAL(CALL(ompt_start_trace)(device, on_request, on_complete), 1);
}

static void on_finalize(int number) {
  if (is_final_flush_due)
    printf("at the end: %d kernels, %d buffers out\n", counts[ompt_callback_target_submit], buffers_out);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_device_initialize, (ompt_callback_t)on_initialize);
  set(ompt_callback_device_finalize, (ompt_callback_t)on_finalize);
  set(ompt_callback_target_emi, (ompt_callback_t)on_region);
  set(ompt_callback_target_submit_emi, (ompt_callback_t)on_submit);
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, NULL, {0}};
  return &result;
}

static void region(void) {
  int value[3] = {0};
#pragma omp target map(value)
  value[0]++;
}

static int kernels_after_flush(void) {
  EQUAL(CALL(ompt_flush_trace)(device), 1);
  return counts[ompt_callback_target_submit];
}

static void contents(void) {
  int a[10] = {0}, b[5] = {0}, c = 0;
  omp_target_is_present(a, 0);
  EQUAL(CALL(ompt_set_trace_native)(device, 1, ompt_native_kernel_execution), ompt_set_always);
  EQUAL(CALL(ompt_set_trace_native)(device, 1, ompt_native_idleness), ompt_set_never);
  EQUAL(CALL(ompt_set_trace_ompt)(device, 1, ompt_callback_work), ompt_set_never);
  CHECK(CALL(ompt_get_device_num_procs)(device) > 0);
  double host_before = omp_get_wtime();
  ompt_device_time_t before = CALL(ompt_get_device_time)(device);
#pragma omp target teams num_teams(1) map(to : a, b) map(from : c)
  c = a[0] + b[0] + usleep(2000);
  ompt_device_time_t after = CALL(ompt_get_device_time)(device);
  double host_after = omp_get_wtime();

  EQUAL(kernels_after_flush(), 1), EQUAL(buffers_out, 0);
  EQUAL(counts[ompt_callback_target], 2), EQUAL(counts[ompt_callback_target_data_op], 9);
  EQUAL(counts[ompt_callback_target_map], 1), EQUAL(mapped_bytes, sizeof a + sizeof b + sizeof c);
  const ompt_record_ompt_t *kernel = &newest[ompt_callback_target_submit],
                           *data = &newest[ompt_callback_target_data_op], *end = &newest[ompt_callback_target];
  ompt_device_time_t kernel_end = kernel->record.target_kernel.end_time;
  CHECK(before <= kernel->time && kernel->time + 2000000 <= kernel_end && kernel_end <= data->time);
  CHECK(data->time <= data->record.target_data_op.end_time && data->record.target_data_op.end_time <= end->time);
  CHECK(end->time <= after), EQUAL(end->record.target.endpoint, ompt_scope_end);
  double translated = CALL(ompt_translate_time)(device, kernel->time);
  CHECK(host_before - 0.5 < translated && translated < host_after + 0.5);
  EQUAL(kernel->target_id, region_id), EQUAL(data->target_id, region_id),
      EQUAL(end->record.target.target_id, region_id);
  EQUAL(kernel->record.target_kernel.host_op_id, kernel_id), EQUAL(kernel->thread_id, gettid());
  EQUAL(data->record.target_data_op.optype, ompt_target_data_delete);
  EQUAL(natives, 1), EQUAL(newest_native_id, kernel_id), EQUAL(newest_native.end_time, kernel_end);
  CHECK(strstr(newest_native.type, "_contents_"));
}

static void control(void) {
  region();
  EQUAL(CALL(ompt_pause_trace)(device, 1), 1);
  region();
  EQUAL(CALL(ompt_pause_trace)(device, 0), 1);
  region();
  EQUAL(CALL(ompt_stop_trace)(device), 1);
  EQUAL(counts[ompt_callback_target_submit], 2), EQUAL(buffers_out, 0);
  region();
  EQUAL(CALL(ompt_pause_trace)(device, 1), 0), EQUAL(kernels_after_flush(), 2);

  CALL(ompt_set_trace_ompt)(device, 0, 0);
  CALL(ompt_set_trace_ompt)(device, 1, ompt_callback_target_submit_emi);
  CALL(ompt_start_trace)(device, on_request, on_complete);
  region();
  EQUAL(kernels_after_flush(), 2), EQUAL(counts[ompt_callback_target_submit_emi], 1);
  EQUAL(counts[ompt_callback_target], 4);
}

/* Counts the trace's changes of state: 0 is running, 1 about to pause, 2 paused, and 3 about to resume. */
static atomic_int phase, working;
static atomic_char is_due[MAX_IDS];

static void *work(void *unused) {
  for (int round = 0; round < ROUNDS || (phase < 40 && last_id < MAX_IDS / 2); round++) {
    int before = phase;
    region();
    if (before == phase && before % 2 == 0) is_due[kernel_id] = before % 4 == 0 ? 1 : -1;
  }
  working--;
  return NULL;
}

static void racing(void) {
  pthread_t threads[THREADS];
  omp_target_is_present(threads, 0);
  working = THREADS;
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int pause = 1; working; pause = !pause) {
    usleep(200);
    phase++;
    CALL(ompt_pause_trace)(device, pause);
    phase++;
    CALL(ompt_flush_trace)(device);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  CALL(ompt_stop_trace)(device);
  int lost = 0, surplus = 0, due = 0;
  for (ompt_id_t id = 0; id <= last_id; id++) {
    due += is_due[id] == 1;
    lost += is_due[id] == 1 && times_seen[id] == 0;
    surplus += times_seen[id] > (is_due[id] != -1);
  }
  CHECK(due > 0), EQUAL(lost, 0), EQUAL(surplus, 0), EQUAL(buffers_out, 0);
}

static void flushing(void) {
  flushes_in_callbacks = 1;
#pragma omp parallel num_threads(4)
  for (int round = 0; round < 200; round++) region();
  EQUAL(kernels_after_flush(), 800);
}

int main(int argc, char **argv) {
  buffer_bytes = (size_t)(strtod(argv[2], NULL) * sizeof(ompt_record_ompt_t));
  if (strcmp(argv[1], "contents") == 0) contents();
  if (strcmp(argv[1], "control") == 0) control();
  if (strcmp(argv[1], "racing") == 0) racing();
  if (strcmp(argv[1], "flushing") == 0) flushing();
  is_final_flush_due = strcmp(argv[1], "exit") == 0;
  return finish();
}
