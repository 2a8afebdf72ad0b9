/* A tool that prints each target event without its addresses, and checks those and the ids instead.
 * NAME tells several instances apart; PLAIN chooses the callbacks without _emi; DECLINE makes its initializer fail;
 * USES_DEVICE makes that allocate on a device. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>
#include <omp.h>
#include <ompx-source-info.h>
#include <stdio.h>
#include <string.h>

#ifndef NAME
#define NAME "tool"
#endif
#define SAY(format, ...) printf(NAME ": " format "\n", ##__VA_ARGS__)
#define REQUIRE(condition) ((condition) ? 0 : SAY("WRONG at line %d: %s", __LINE__, #condition))

/* Each instance's ids are in a range of its own, so that a mix-up shows. */
static uint64_t last_id;
static uint64_t new_id(void) { return (uintptr_t)&last_id + __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED); }

static _Thread_local uint64_t region_id, operation_id;
static ompt_get_target_info_t get_target_info;
static ompx_get_source_info_t get_source_info;
/* For each device, the ids that are loaded, which go in reverse. */
static uint64_t module_ids[64][8], module_counts[64];

static const char *endpoint_name(ompt_scope_endpoint_t endpoint) {
  return (const char *[]){"", "begin", "end", "beginend"}[endpoint];
}

static void require_in_program(const void *code) {
  Dl_info place;
  REQUIRE(dladdr(code, &place) && !strstr(place.dli_fname, "libom") && !strstr(place.dli_fname, "liboffload"));
}

static void require_target_info(int device) {
  uint64_t number = 99, target = 0, operation = 0;
  if (!get_target_info) return;
  int is_in_region = get_target_info(&number, &target, &operation);
  REQUIRE(is_in_region == (region_id != 0));
  if (is_in_region) REQUIRE((device < 0 || number == device) && target == region_id && operation == operation_id);
}

static ompx_source_info_t source(void) {
  ompx_source_info_t info = {0};
  if (get_source_info) REQUIRE(get_source_info(&info, sizeof info));
  return info;
}

static void on_initialize(int device, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup,
                          const char *text) {
  if (lookup) get_source_info = (ompx_get_source_info_t)lookup("ompx_get_source_info");
  SAY("initialize %d", device);
}

static void on_finalize(int device) { SAY("finalize %d", device); }

static void on_load(int device, const char *path, int64_t offset, void *in_file, size_t bytes, void *host,
                    void *on_device, uint64_t id) {
  char magic[4] = "";
  FILE *file = path ? fopen(path, "r") : NULL;
  if (file) {
    // gcc's PTX starts with a comment.
    REQUIRE(fseek(file, offset, SEEK_SET) == 0 && fread(magic, 1, 4, file) == 4 &&
            (memcmp(magic, "\177ELF", 4) == 0 || memcmp(magic, "// B", 4) == 0));
    fclose(file);
  }
  module_ids[device][module_counts[device]++ % 8] = id;
  SAY("load %d", device);
}

static void on_unload(int device, uint64_t id) {
  REQUIRE(id == module_ids[device][--module_counts[device] % 8]);
  SAY("unload %d", device);
}

static void on_region(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task, ompt_id_t id,
                      const void *code) {
  REQUIRE(task && id && (endpoint == ompt_scope_begin ? !region_id : id == region_id));
  region_id = id;
  require_in_program(code), require_target_info(device);
  SAY("region %s kind %d device %d line %u", endpoint_name(endpoint), kind, device, source().line);
  if (endpoint == ompt_scope_end) region_id = 0;
}

static void on_region_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task,
                          ompt_data_t *target_task, ompt_data_t *target, const void *code) {
  if (endpoint == ompt_scope_begin) {
    REQUIRE(target->value == 0);
    target->value = new_id();
  }
  on_region(kind, endpoint, device, task, target->value, code);
}

static void say_data(const char *endpoint, int kind, void *from, int from_device, void *to, int to_device, size_t bytes,
                     const void *code) {
  const char *variable = source().variable;
  require_in_program(code), require_target_info(-1);
  SAY("data %s kind %d from %d%s to %d%s bytes %zu %s", endpoint, kind, from_device, from ? "" : " null", to_device,
      to ? "" : " null", bytes, variable ? variable : "-");
}

static void on_data(ompt_id_t region, ompt_id_t id, ompt_target_data_op_t kind, void *from, int from_device, void *to,
                    int to_device, size_t bytes, const void *code) {
  REQUIRE(region == region_id && id && id != region);
  operation_id = id;
  say_data("once", kind, from, from_device, to, to_device, bytes, code);
  operation_id = 0;
}

static void step(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id) {
  if (endpoint != ompt_scope_end) *id = operation_id = new_id();
  REQUIRE(target->value == region_id && *id == operation_id);
}

static void on_data_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task, ompt_data_t *target, ompt_id_t *id,
                        ompt_target_data_op_t kind, void *from, int from_device, void *to, int to_device, size_t bytes,
                        const void *code) {
  step(endpoint, target, id);
  say_data(endpoint_name(endpoint), kind, from, from_device, to, to_device, bytes, code);
  if (endpoint != ompt_scope_begin) operation_id = 0;
}

static void on_submit(ompt_id_t region, ompt_id_t id, unsigned teams) {
  REQUIRE(region == region_id && id && id != region);
  SAY("submit once teams %u", teams);
}

static void on_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id, unsigned teams) {
  step(endpoint, target, id);
  if (get_source_info) REQUIRE(strstr(source().kernel, "__omp_offloading_") || strstr(source().kernel, "_omp_fn"));
  SAY("submit %s teams %u", endpoint_name(endpoint), teams);
  if (endpoint == ompt_scope_end) operation_id = 0;
}

static void on_map(ompt_id_t region, unsigned count, void **hosts, void **devices, size_t *sizes, unsigned *flags,
                   const void *code) {
  REQUIRE(region == region_id);
  require_in_program(code);
  for (unsigned i = 0; i < count; i++) {
    REQUIRE(hosts[i] && devices[i] && hosts[i] != devices[i]);
    SAY("map bytes %zu flags %#x", sizes[i], flags[i]);
  }
}

static void on_map_emi(ompt_data_t *target, unsigned count, void **hosts, void **devices, size_t *sizes,
                       unsigned *flags, const void *code) {
  on_map(target->value, count, hosts, devices, sizes, flags, code);
}

static void on_thread(ompt_thread_t type, ompt_data_t *data) {
  if (type == ompt_thread_initial && !data->value++) SAY("host thread");
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  ompt_get_callback_t get = (ompt_get_callback_t)lookup("ompt_get_callback");
  int always = 0, is_plain = 0;
#ifdef PLAIN
  is_plain = 1;
#endif
#define SET(event, function) (always += set(ompt_callback_##event, (ompt_callback_t)(function)) == ompt_set_always)
  SET(device_initialize, on_initialize), SET(device_finalize, on_finalize);
  SET(device_load, on_load), SET(device_unload, on_unload);
  if (is_plain) {
    SET(target, on_region), SET(target_data_op, on_data), SET(target_submit, on_submit), SET(target_map, on_map);
  } else {
    SET(target_emi, on_region_emi), SET(target_data_op_emi, on_data_emi);
    SET(target_submit_emi, on_submit_emi), SET(target_map_emi, on_map_emi);
  }
  ompt_callback_t stored = NULL;
  if (always == 8) {
    REQUIRE(get(ompt_callback_device_unload, &stored) && stored == (ompt_callback_t)on_unload);
    get_target_info = (ompt_get_target_info_t)lookup("ompt_get_target_info");
  }
  data->value = (uintptr_t)&last_id;
#ifdef USES_DEVICE
  omp_target_free(omp_target_alloc(1, 0), 0);
#endif
  SAY("start host %d devices %d always %d threads %d", host, ((ompt_get_num_devices_t)lookup("ompt_get_num_devices"))(),
      always, set(ompt_callback_thread_begin, (ompt_callback_t)on_thread));
#ifdef DECLINE
  return 0;
#endif
  return 1;
}

static void finalize(ompt_data_t *data) {
  REQUIRE(data->value == (uintptr_t)&last_id);
  SAY("end");
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
