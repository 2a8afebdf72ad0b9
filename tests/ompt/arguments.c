/* A tool that prints the arguments of device 0's events, with no checks and no extension, so that any runtime can run
 * it. PLAIN chooses the callbacks without _emi. */
#include <omp-tools.h>
#include <stdio.h>

#define SAY(format, ...) printf("tool: " format "\n", ##__VA_ARGS__)

static const char *is_set(const void *pointer) { return pointer ? "set" : "null"; }

static void on_initialize(int device, const char *type) {
  if (device == 0) SAY("initialize %s", type);
}

static void on_finalize(int device) {
  if (device == 0) SAY("finalize");
}

static void on_load(int device, const char *path, int64_t offset, void *in_file, size_t bytes, void *host,
                    void *on_device, uint64_t id) {
  SAY("load %s %ld %p, %zu bytes of %.3s, %p %lu", is_set(path), offset, in_file, bytes, (char *)host + 1, on_device,
      id);
}

static void on_unload(void) { SAY("unload"); }
static void on_map(void) { SAY("map"); }

static void on_task(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task) { task->value = 1; }

static void on_region(int kind, int endpoint, int device, ompt_data_t *task) {
  SAY("region %d kind %d device %d in %s task", endpoint, kind, device, task->value ? "a deferred" : "the initial");
}

static void on_region_emi(int kind, int endpoint, int device, ompt_data_t *task, ompt_data_t *target_task,
                          ompt_data_t *target) {
  SAY("target task %lu, target %lu", target_task->value, target->value);
  target->value = 5;
  on_region(kind, endpoint, device, task);
}

/* The last byte of an upload shows that its source can be read. */
static void on_data(ompt_id_t region, ompt_id_t id, int kind, char *from, int from_device, void *to, int to_device,
                    size_t bytes) {
  SAY("data kind %d id %s from %d %s to %d %s bytes %zu last %d", kind, id ? "set" : "0", from_device, is_set(from),
      to_device, is_set(to), bytes, kind == ompt_target_data_transfer_to_device ? from[bytes - 1] : -1);
}

/* LLVM keeps the word from one operation to the next, so this leaves it as it found it. */
static void step(const char *what, int endpoint, ompt_data_t *target, ompt_id_t *id) {
  SAY("%s %d target %lu id %lu", what, endpoint, target->value, *id);
  *id = endpoint == ompt_scope_begin ? 6 : 0;
}

static void on_data_emi(int endpoint, ompt_data_t *target_task, ompt_data_t *target, ompt_id_t *id, int kind,
                        void *from, int from_device, void *to, int to_device, size_t bytes) {
  step(is_set(target_task), endpoint, target, id);
  on_data(0, 0, kind, from, from_device, to, to_device, bytes);
}

static void on_submit(ompt_id_t region, ompt_id_t id, unsigned teams) {
  SAY("submit id %s teams %u", id ? "set" : "0", teams);
}

static void on_submit_emi(int endpoint, ompt_data_t *target, ompt_id_t *id, unsigned teams) {
  step("submit", endpoint, target, id);
  on_submit(0, 0, teams);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#define SET(event, function) SAY(#event " %d", set(ompt_callback_##event, (ompt_callback_t)(function)))
  SET(task_create, on_task), SET(device_initialize, on_initialize), SET(device_finalize, on_finalize);
  SET(device_load, on_load), SET(device_unload, on_unload);
#ifdef PLAIN
  SET(target, on_region), SET(target_data_op, on_data), SET(target_submit, on_submit), SET(target_map, on_map);
#else
  SET(target_emi, on_region_emi), SET(target_data_op_emi, on_data_emi);
  SET(target_submit_emi, on_submit_emi), SET(target_map_emi, on_map);
#endif
  return 1;
}

static void finalize(ompt_data_t *data) { SAY("end"); }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
