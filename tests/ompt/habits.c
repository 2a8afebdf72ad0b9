/* Tracing as tools for ROCm and for OpenMP 6.0 use it. The tool asks for the dialect in $DIALECT, and each dialect has
 * its scenario. */
#include "check.h"
#include <omp-tools.h>
#include <ompx-dialect.h>

enum { TRANSFER = 7, MEMSET = 8, RECTANGLE = 9, ASYNC = 16, MAX_RECORDS = 100 };

typedef struct {
  const void *base;
  uint64_t size, rank;
  const uint64_t *volume, *offsets, *dimensions;
} subvolume_t;

static ompx_set_dialect_t set_dialect;
static ompt_function_lookup_t find;
#define CALL(name) ((name##_t)find(#name))

static size_t buffer_bytes;
static int buffers_out, unowned, empty, count, rectangles, last_kind;
static ompt_record_ompt_t records[MAX_RECORDS];
static int matrix[4][5], *on_device;

static void check_subvolumes(const subvolume_t *from, const subvolume_t *to, size_t bytes) {
  CHECK(from->base == matrix && to->base == on_device), EQUAL(bytes, 6 * sizeof(int));
  CHECK(from->size == sizeof(int) && from->rank == 2 && from->volume[0] == 2 && from->volume[1] == 3);
  CHECK(to->size == sizeof(int) && to->rank == 2 && to->volume[0] == 2 && to->volume[1] == 3);
  CHECK(from->offsets[0] == 1 && from->offsets[1] == 2 && from->dimensions[0] == 4 && from->dimensions[1] == 5);
  CHECK(to->offsets[0] == 0 && to->offsets[1] == 1 && to->dimensions[0] == 2 && to->dimensions[1] == 4);
  rectangles++;
}

static void on_request(int number, ompt_buffer_t **buffer, size_t *bytes) {
  EQUAL(*bytes, sizeof(ompt_record_ompt_t)), EQUAL(buffers_out++ < 2, 1);
  *buffer = memset(malloc(*bytes = buffer_bytes), 0x7f, buffer_bytes);
}

static void try_bad_cursors(ompt_buffer_t *buffer, size_t bytes) {
  ompt_buffer_cursor_t start = (ompt_buffer_cursor_t)buffer, next;
  ompt_buffer_cursor_t cursors[] = {
      0, 1, 0xdeadbeef, -1, -8, start - 104, start + 8, start + bytes, start + (104L << 33)};
  for (int i = 0; i < sizeof cursors / sizeof *cursors; i++) {
    EQUAL(CALL(ompt_get_record_type)(buffer, cursors[i]), ompt_record_invalid);
    CHECK(!CALL(ompt_get_record_ompt)(buffer, cursors[i]) && !CALL(ompt_get_record_native)(buffer, cursors[i], NULL));
    EQUAL(CALL(ompt_advance_buffer_cursor)(NULL, buffer, -1, cursors[i], &next), 0);
    EQUAL(CALL(ompt_get_record_type)(NULL, cursors[i]), ompt_record_invalid);
  }
}

static void on_complete(int number, ompt_buffer_t *buffer, size_t bytes, ompt_buffer_cursor_t cursor, int is_owned) {
  if (bytes) try_bad_cursors(buffer, bytes);
  // Like APEX and HPCToolkit, this does not look at `bytes` first.
  for (ompt_record_ompt_t *record; (record = CALL(ompt_get_record_ompt)(buffer, cursor));) {
    records[count++ % MAX_RECORDS] = *record;
    const ompt_record_target_data_op_t *data = &record->record.target_data_op;
    if (record->type == ompt_callback_target_data_op_emi && data->optype % ASYNC == RECTANGLE)
      check_subvolumes(data->src_addr, data->dest_addr, data->bytes);
    if (!CALL(ompt_advance_buffer_cursor)(NULL, buffer, bytes, cursor, &cursor)) break;
  }
  unowned += !is_owned, empty += !bytes;
  if (is_owned) free(buffer), buffers_out--;
}

static void on_data(int endpoint, ompt_data_t *task, ompt_data_t *target, ompt_id_t *id, int kind, void *from,
                    int from_device, void *to, int to_device, size_t bytes) {
  if (kind % ASYNC == RECTANGLE) check_subvolumes(from, to, bytes), *id = 77;
  last_kind = kind;
}

/* Only the first device starts the trace, for all of them. */
static void on_initialize(int number, const char *type, ompt_device_t *device, ompt_function_lookup_t lookup) {
  if (find) return;
  find = lookup;
  int buffers = 0;
  ((void (*)(ompt_device_t *, int *, size_t *))find("ompt_get_buffer_limits"))(device, &buffers, &buffer_bytes);
  CHECK(buffers == 1 && buffer_bytes >= sizeof(ompt_record_ompt_t));
  EQUAL(CALL(ompt_start_trace)(NULL, on_request, on_complete), 1);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  set_dialect = (ompx_set_dialect_t)lookup("ompx_set_dialect");
  EQUAL(set_dialect("other"), 0), EQUAL(set_dialect(NULL), 0), EQUAL(set_dialect(getenv("DIALECT")), 1);
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_device_initialize, (ompt_callback_t)on_initialize);
  set(ompt_callback_target_data_op_emi, (ompt_callback_t)on_data);
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, NULL, {0}};
  return &result;
}

static void region(int device) {
  int value = 0;
#pragma omp target map(value) device(device) nowait
  value++;
#pragma omp taskwait
}

static int flushed(void) { return EQUAL(CALL(ompt_flush_trace)(NULL), 1), count; }

static void careless(void) {
  EQUAL(CALL(ompt_set_trace_ompt)(NULL, 1, ompt_callback_target_submit), ompt_set_always);
  region(0), region(1);
  EQUAL(flushed(), 2), EQUAL(CALL(ompt_pause_trace)(NULL, 1), 1);
  region(1);
  EQUAL(flushed(), 2), EQUAL(CALL(ompt_pause_trace)(NULL, 0), 1);
  region(1);
  ompt_device_t *wrong = (ompt_device_t *)24;
  CHECK(CALL(ompt_get_device_time)(wrong) > records[0].time);
  EQUAL(CALL(ompt_stop_trace)(wrong), 0), EQUAL(CALL(ompt_set_trace_ompt)(wrong, 1, 0), ompt_set_error);
  EQUAL(CALL(ompt_stop_trace)(NULL), 1), EQUAL(count, 3), EQUAL(unowned + empty, 0);
}

/* A region's records are its begin, four data operations with the kernel in their middle, and its end. */
static void like_llvm(int is_rocm) {
  EQUAL(CALL(ompt_set_trace_ompt)(NULL, 1, ompt_callback_target_map), ompt_set_never);
  CALL(ompt_set_trace_ompt)(NULL, 1, 0), CALL(ompt_set_trace_ompt)(NULL, 1, ompt_callback_target_submit_emi);
  region(0);
  EQUAL(flushed(), 7), EQUAL(records[0].record.target.kind, ompt_target);
  EQUAL(records[2].record.target_data_op.optype, ompt_target_data_transfer_to_device);
  CHECK(records[1].record.target_data_op.host_op_id != records[2].record.target_data_op.host_op_id);
  EQUAL(records[3].type, is_rocm ? ompt_callback_target_submit : ompt_callback_target_submit_emi);
  EQUAL(unowned, is_rocm), EQUAL(empty, is_rocm);
}

static void openmp_6(void) {
  size_t volume[] = {2, 3}, to_at[] = {0, 1}, from_at[] = {1, 2}, to_size[] = {2, 4}, from_size[] = {4, 5};
  int host = omp_get_initial_device(), back[8];
  on_device = omp_target_alloc(sizeof back, 0);
  CALL(ompt_set_trace_ompt)(NULL, 1, 0);
  matrix[2][4] = 24;
  omp_target_memset(on_device, 0, sizeof back, 0);
  omp_target_memcpy_rect(on_device, matrix, sizeof(int), 2, volume, to_at, from_at, to_size, from_size, 0, host);
  flushed();
  // The next has no room for its arrays.
  buffer_bytes = sizeof(ompt_record_ompt_t);
  omp_target_memcpy_rect_async(on_device, matrix, sizeof(int), 2, volume, to_at, from_at, to_size, from_size, 0, host,
                               0, NULL);
#pragma omp taskwait
  omp_target_memcpy(back, on_device, sizeof back, 0, 0, host, 0);
  EQUAL(last_kind, TRANSFER), EQUAL(back[7], 24);
  omp_target_free(on_device, 0);
  int kinds[] = {MEMSET, RECTANGLE, RECTANGLE + ASYNC, TRANSFER, ompt_target_data_delete};
  EQUAL(flushed(), 5), EQUAL(rectangles, 6), EQUAL(records[1].record.target_data_op.host_op_id, 77);
  for (int i = 0; i < 5; i++)
    EQUAL(records[i].type, ompt_callback_target_data_op_emi), EQUAL(records[i].record.target_data_op.optype, kinds[i]);
  const ompt_record_target_data_op_t *delete = &records[4].record.target_data_op;
  CHECK(!delete->src_addr && delete->src_device_num == host && delete->dest_addr == on_device);
  EQUAL(delete->dest_device_num, 0);
}

int main(void) {
  const char *dialect = getenv("DIALECT");
  omp_target_is_present(matrix, 0);
  EQUAL(set_dialect("llvm"), 0);
  if (strcmp(dialect, "complete") == 0) careless();
  if (strcmp(dialect, "llvm") == 0 || strcmp(dialect, "rocm") == 0) like_llvm(dialect[0] == 'r');
  if (strcmp(dialect, "6.0") == 0) openmp_6();
  EQUAL(buffers_out, 0);
  return finish();
}
