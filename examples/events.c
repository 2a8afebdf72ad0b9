/* An OMPT tool that prints each target event as it happens. It works on LLVM's runtime too, without names and lines.
 *
 *   clang-22 -shared -fPIC -I"$(offload libdir)/include" events.c -o events.so
 *   offload run --tool events.so -- PROGRAM
 */
#include <omp-tools.h>
#include <ompx-source-info.h>
#include <stdio.h>

enum { NOWAIT = 8, ASYNC = 16, MEMSET = 8 };

static ompx_get_source_info_t get_source_info;

static ompx_source_info_t source(void) {
  ompx_source_info_t info = {0};
  if (get_source_info) get_source_info(&info, sizeof info);
  return info;
}

static void on_initialize(int device, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup,
                          const char *documentation) {
  if (lookup) get_source_info = (ompx_get_source_info_t)lookup("ompx_get_source_info");
  fprintf(stderr, "device %d: initialize %s\n", device, type);
}

static void on_finalize(int device) { fprintf(stderr, "device %d: finalize\n", device); }

static void on_load(int device, const char *file, int64_t offset, void *address_in_file, size_t bytes, void *on_host,
                    void *on_device, uint64_t id) {
  fprintf(stderr, "device %d: load an image of %zu bytes\n", device, bytes);
}

static void on_unload(int device, uint64_t id) { fprintf(stderr, "device %d: unload an image\n", device); }

static void on_region(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task, ompt_id_t id,
                      const void *code) {
  static const char *const names[] = {"", "target", "enter data", "exit data", "update"};
  if (endpoint != ompt_scope_begin) return;
  ompx_source_info_t info = source();
  fprintf(stderr, "device %d: %s%s at %s:%u\n", device, names[kind % NOWAIT], kind > NOWAIT ? " nowait" : "",
          info.file ? info.file : "?", info.line);
}

static void on_data(ompt_id_t region, ompt_id_t id, ompt_target_data_op_t kind, void *from, int from_device, void *to,
                    int to_device, size_t bytes, const void *code) {
  static const char *const names[] = {"",        "allocate",  "upload",       "download",
                                      "release", "associate", "disassociate", [MEMSET] = "fill"};
  const char *variable = source().variable;
  fprintf(stderr, "  %-8s %s, %zu bytes\n", names[kind % ASYNC], variable ? variable : "?", bytes);
}

static void on_submit(ompt_id_t region, ompt_id_t id, unsigned teams) { fputs("  launch\n", stderr); }

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_device_initialize, (ompt_callback_t)on_initialize);
  set(ompt_callback_device_finalize, (ompt_callback_t)on_finalize);
  set(ompt_callback_device_load, (ompt_callback_t)on_load);
  set(ompt_callback_device_unload, (ompt_callback_t)on_unload);
  set(ompt_callback_target, (ompt_callback_t)on_region);
  set(ompt_callback_target_data_op, (ompt_callback_t)on_data);
  set(ompt_callback_target_submit, (ompt_callback_t)on_submit);
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
