/* A plugin that prints all that it hears, and "WRONG" for what the interface rules out. -DNAME="x" starts its lines. */
#include <offload-plugin.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifndef NAME
#define NAME "plugin"
#endif
#ifndef VERSION
#define VERSION OFFLOAD_PLUGIN_VERSION
#endif

static const char *const CONSTRUCTS[] = {"compute", "enter", "exit", "update", "wait", "replay"};
static const char *const OPERATIONS[] = {"upload",       "download", "copy",   "fill",  "launch",
                                         "allocate",     "release",  "map",    "unmap", "associate",
                                         "disassociate", "load",     "unload", "wait"};
static const char *const MODES[] = {"", " nowait", " async", " recorded"};

static int own_context;
static _Atomic(const offload_device_t *) open_devices[16];
static _Thread_local uint64_t open_constructs[16];
static _Thread_local int depth;

__attribute__((format(printf, 2, 3))) static void say(const offload_device_t *device, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  const char *language = device->language == OFFLOAD_LANGUAGE_OPENMP    ? "omp"
                         : device->language == OFFLOAD_LANGUAGE_OPENACC ? "acc"
                                                                        : "ol";
  printf(NAME ": %s %d %s\n", language, device->number, text);
}

#define REQUIRE(device, condition) ((condition) ? (void)0 : say(device, "WRONG: %s", #condition))

static bool replace(const offload_device_t *old, const offload_device_t *new) {
  for (int i = 0; i < 16; i++) {
    const offload_device_t *expected = old;
    if (__c11_atomic_compare_exchange_strong(&open_devices[i], &expected, new, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
      return true;
  }
  return false;
}

static void check_call(void *context, const offload_device_t *device) {
  REQUIRE(device, context == &own_context && replace(device, device));
}

static uint64_t token_for(uint64_t id) { return id ^ (uintptr_t)&own_context; }

static const char *file_name(const char *path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

static bool start(offload_setup_t *setup) {
  printf(NAME ": start %u\n", setup->runtime_version);
  setup->context = &own_context;
#ifdef ONLY_OPENACC_LAUNCHES
  setup->languages = OFFLOAD_LANGUAGE_OPENACC;
  setup->operations = OFFLOAD_OPERATION_LAUNCH;
  setup->wants_times = false;
#endif
#ifdef DECLINE
  return false;
#else
  return true;
#endif
}

static void finish(void *context) {
  for (int i = 0; i < 16; i++)
    if (open_devices[i]) say(open_devices[i], "WRONG: not finalised");
  printf(NAME ": finish\n");
}

static void initialize(void *context, const offload_device_t *device) {
  REQUIRE(device, !replace(device, device) && replace(NULL, device) && *device->name);
  say(device, "initialize %s %u", device->kind, device->index);
}

static void finalize(void *context, const offload_device_t *device) {
  REQUIRE(device, replace(device, NULL));
  say(device, "finalize");
}

static void construct_begin(void *context, const offload_construct_t *construct, uint64_t *token) {
  check_call(context, construct->device);
  REQUIRE(construct->device, *token == 0 && construct->id != 0);
  *token = token_for(open_constructs[++depth] = construct->id);
  const offload_location_t *at = construct->location;
  say(construct->device, "%s{%s %d '%s' at %s:%u: in %s", CONSTRUCTS[construct->kind], MODES[construct->mode],
      construct->async_value, construct->name, file_name(at->file ? at->file : at->text), at->line,
      at->function ? at->function : "?");
}

static void construct_end(void *context, const offload_construct_t *construct, uint64_t token) {
  REQUIRE(construct->device, token == token_for(construct->id) && open_constructs[depth--] == construct->id);
  say(construct->device, "}%s", CONSTRUCTS[construct->kind]);
}

static void operation_begin(void *context, const offload_operation_t *operation, uint64_t *token) {
  check_call(context, operation->device);
  REQUIRE(operation->device, *token == 0 && operation->construct_id == open_constructs[depth]);
  *token = token_for(operation->id);
}

static void operation_end(void *context, const offload_operation_t *it, uint64_t token, const char *error) {
  REQUIRE(it->device, token == token_for(it->id));
  const char *kind = OPERATIONS[__builtin_ctz(it->kind)], *mode = MODES[it->mode], *name = it->name ? it->name : "-";
  if (error) return say(it->device, "%s failed: %s", kind, error);
  if (it->kind & (OFFLOAD_OPERATION_LOAD | OFFLOAD_OPERATION_UNLOAD)) return say(it->device, "%s", kind);
  REQUIRE(it->device, it->queue != 0);
  if (it->kind == OFFLOAD_OPERATION_WAIT) return say(it->device, "%s", kind);
  if (it->kind == OFFLOAD_OPERATION_LAUNCH)
    return say(it->device, "%s%s %s %u,%u,%u by %u,%u,%u with %u", kind, mode, name, it->groups[0], it->groups[1],
               it->groups[2], it->threads[0], it->threads[1], it->threads[2], it->shared_bytes);
  REQUIRE(it->device, it->device_address != 0 && it->device_address != it->host_address);
  if (it->kind == OFFLOAD_OPERATION_COPY) {
    REQUIRE(it->device, it->peer_address != 0 && it->peer->language == it->device->language);
    return say(it->device, "%s%s %zu to %d", kind, mode, it->bytes, it->peer->number);
  }
  say(it->device, "%s%s %s %zu", kind, mode, name, it->bytes);
  if (it->kind == OFFLOAD_OPERATION_MAP && it->declared_at) say(it->device, "declared %s", file_name(it->declared_at));
}

static void operation_complete(void *context, const offload_operation_t *it, uint64_t token, uint64_t start_ns,
                               uint64_t end_ns) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const uint64_t now_ns = now.tv_sec * 1000000000ULL + now.tv_nsec, slack = 1000000;
  check_call(context, it->device);
  REQUIRE(it->device, token == token_for(it->id) && 0 < start_ns && start_ns <= end_ns && end_ns <= now_ns + slack);
  say(it->device, "complete %s", OPERATIONS[__builtin_ctz(it->kind)]);
}

const offload_plugin_t offload_plugin = {
    VERSION,         start,         finish,          initialize,    finalize,
    construct_begin, construct_end, operation_begin, operation_end, operation_complete};
