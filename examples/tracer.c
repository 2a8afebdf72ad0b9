/* An OMPT tool that traces every device into buffers, and prints how long each kernel and copy took there.
 *
 *   clang-22 -shared -fPIC tracer.c -o tracer.so
 *   offload run --tool tracer.so -- PROGRAM
 */
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DEVICES = 64, BUFFER_BYTES = 1 << 16, ASYNC = 16 };

/* Entry points belong to a device, so each is looked up for its own. */
static struct {
  ompt_device_t *handle;
  ompt_function_lookup_t lookup;
} devices[MAX_DEVICES];
#define ENTRY(device, name) ((name##_t)devices[device].lookup(#name))

static double microseconds(int device, ompt_device_time_t start, ompt_device_time_t end) {
  ompt_translate_time_t translate = ENTRY(device, ompt_translate_time);
  return 1e6 * (translate(devices[device].handle, end) - translate(devices[device].handle, start));
}

static void print(int device, const ompt_record_ompt_t *record) {
  if (record->type == ompt_callback_target_submit) {
    fprintf(stderr, "device %d: kernel, %.1f us\n", device,
            microseconds(device, record->time, record->record.target_kernel.end_time));
    return;
  }
  const ompt_record_target_data_op_t *data = &record->record.target_data_op;
  unsigned kind = data->optype % ASYNC;
  if (kind == ompt_target_data_transfer_to_device || kind == ompt_target_data_transfer_from_device)
    fprintf(stderr, "device %d: %s of %zu bytes, %.1f us\n", device,
            kind == ompt_target_data_transfer_to_device ? "upload" : "download", data->bytes,
            microseconds(device, record->time, data->end_time));
}

static void on_request(int device, ompt_buffer_t **buffer, size_t *bytes) {
  *buffer = malloc(BUFFER_BYTES);
  *bytes = *buffer ? BUFFER_BYTES : 0;
}

static void on_complete(int device, ompt_buffer_t *buffer, size_t bytes, ompt_buffer_cursor_t cursor, int is_owned) {
  for (int more = bytes > 0; more;
       more = ENTRY(device, ompt_advance_buffer_cursor)(devices[device].handle, buffer, bytes, cursor, &cursor))
    print(device, ENTRY(device, ompt_get_record_ompt)(buffer, cursor));
  if (is_owned) free(buffer);
}

static void on_initialize(int device, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup,
                          const char *documentation) {
  if (device >= MAX_DEVICES || !lookup || !lookup("ompt_start_trace")) {
    fprintf(stderr, "device %d cannot be traced\n", device);
    return;
  }
  devices[device].handle = handle;
  devices[device].lookup = lookup;
  ENTRY(device, ompt_set_trace_ompt)(handle, 1, ompt_callback_target_submit);
  ENTRY(device, ompt_set_trace_ompt)(handle, 1, ompt_callback_target_data_op);
  ENTRY(device, ompt_start_trace)(handle, on_request, on_complete);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_device_initialize, (ompt_callback_t)on_initialize);
  return 1;
}

/* The runtime has handed over every record by now. */
static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
