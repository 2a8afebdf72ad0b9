// A plugin of the offload runtime hears OpenMP, OpenACC and the C interface through one set of callbacks.
//
// It is a shared library that defines `offload_plugin`, and links to nothing. Run it with `offload run --tool LIB`.
//
// Callbacks may run on several threads at once, and may call the runtime. A construct or an operation is valid only
// during the callback. The devices, locations and strings that it points to last as long as the process.

#ifndef OFFLOAD_PLUGIN_H
#define OFFLOAD_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// A later version only adds members at the ends of structures, and values to enumerations. A plugin is never given a
// value that its own version lacks. A runtime refuses a plugin whose version is newer than its own.
#define OFFLOAD_PLUGIN_VERSION 1

// The front end that a call came through. The values are bits.
typedef enum offload_language_t {
  OFFLOAD_LANGUAGE_OPENMP = 1 << 0,
  OFFLOAD_LANGUAGE_OPENACC = 1 << 1,
  OFFLOAD_LANGUAGE_OL = 1 << 2 // the ol and olx functions
} offload_language_t;

// A device, as one language sees it. Its address identifies the pair.
typedef struct offload_device_t {
  offload_language_t language;
  int32_t number;   // the language's own; OpenACC numbers each kind of device from 0
  const char *kind; // "cpu", "isolated", "cuda", "hip" or "host"
  const char *name; // of the hardware
  uint32_t index;   // among the devices of that kind; with `kind`, it is the same in every language
} offload_device_t;

// The place in the program that called the runtime.
typedef struct offload_location_t {
  const char *text;         // "file:line", or else an object and an offset; never null
  const char *file;         // null without debug information
  const char *function;     // may be null, and may be mangled
  uint32_t line, column;    // 0 if not known
  uintptr_t return_address; // 0 if the runtime acts by itself, as it does at exit
} offload_location_t;

// Whether the program waits for a call's work.
typedef enum offload_mode_t {
  OFFLOAD_MODE_BLOCKING,
  OFFLOAD_MODE_NOWAIT,  // an OpenMP task makes the call, and waits
  OFFLOAD_MODE_ASYNC,   // the call may return while its work is still on a queue
  OFFLOAD_MODE_RECORDED // its work goes into a graph, so its copies, fills and launches come only at each replay
} offload_mode_t;

typedef enum offload_construct_kind_t {
  OFFLOAD_CONSTRUCT_COMPUTE,    // it launches kernels
  OFFLOAD_CONSTRUCT_ENTER_DATA, // also the start of a data region
  OFFLOAD_CONSTRUCT_EXIT_DATA,  // also the end of one
  OFFLOAD_CONSTRUCT_UPDATE,
  OFFLOAD_CONSTRUCT_WAIT,  // OpenACC's directive, clause or routine, or olSyncEvent; it has no WAIT operation
  OFFLOAD_CONSTRUCT_REPLAY // it submits a graph's work
} offload_construct_kind_t;

// A directive, or a routine that does a directive's job.
typedef struct offload_construct_t {
  offload_construct_kind_t kind;
  offload_mode_t mode;
  uint64_t id; // not 0, and no other construct or operation of the process has it
  const offload_device_t *device;
  const offload_location_t *location;
  const char *name;    // in the language's words; never null
  int32_t async_value; // the argument of OpenACC's async clause, if the mode is async
} offload_construct_t;

// The values are bits.
typedef enum offload_operation_kind_t {
  OFFLOAD_OPERATION_UPLOAD = 1 << 0, // attaching a pointer is one, from the runtime's own memory
  OFFLOAD_OPERATION_DOWNLOAD = 1 << 1,
  OFFLOAD_OPERATION_COPY = 1 << 2, // within a device, or from it to its peer
  OFFLOAD_OPERATION_FILL = 1 << 3, // with one byte; a longer pattern is an upload and copies
  OFFLOAD_OPERATION_LAUNCH = 1 << 4,
  OFFLOAD_OPERATION_ALLOCATE = 1 << 5, // its device address is known only at its end
  OFFLOAD_OPERATION_RELEASE = 1 << 6,
  OFFLOAD_OPERATION_MAP = 1 << 7, // a host range is paired with memory that was allocated for it
  OFFLOAD_OPERATION_UNMAP = 1 << 8,
  OFFLOAD_OPERATION_ASSOCIATE = 1 << 9, // a host range is paired with memory that the program owns
  OFFLOAD_OPERATION_DISASSOCIATE = 1 << 10,
  OFFLOAD_OPERATION_LOAD = 1 << 11, // device code, from `bytes` at `host_address`
  OFFLOAD_OPERATION_UNLOAD = 1 << 12,
  OFFLOAD_OPERATION_WAIT = 1 << 13 // the host waits for a queue
} offload_operation_kind_t;

// One thing that the runtime does for a call. What does not apply, or is not known, is 0 or null.
typedef struct offload_operation_t {
  offload_operation_kind_t kind;
  offload_mode_t mode;
  uint64_t id;           // as for a construct
  uint64_t construct_id; // 0 outside a construct
  uint64_t queue;        // no other queue of the process has it
  const offload_device_t *device;
  const offload_location_t *location;
  const char *name;        // the data's label, or the variable or array section, or the kernel
  const char *declared_at; // the variable's "file:line"
  size_t bytes;
  uintptr_t host_address, device_address;
  const offload_device_t *peer; // where a COPY goes
  uintptr_t peer_address;
  uint64_t image;      // pairs a LOAD with its UNLOAD
  uint32_t groups[3];  // a launch's teams, gangs or blocks; 0 on a CPU device if the compiler passes none
  uint32_t threads[3]; // in each group; OpenACC's vector length is first, and its workers second
  uint32_t shared_bytes;
  int32_t async_value; // as for a construct
} offload_operation_t;

// What `start` may change. It comes filled in to hear everything.
typedef struct offload_setup_t {
  uint32_t runtime_version; // the runtime's OFFLOAD_PLUGIN_VERSION
  uint32_t languages;       // bits of offload_language_t
  uint32_t operations;      // bits of offload_operation_kind_t
  bool wants_times;         // whether to call operation_complete; timing costs two events for each operation on a GPU
  void *context;            // passed to every other callback
} offload_setup_t;

// Any callback may be null. A token starts as 0, and takes what a begin leaves in it to the later callbacks.
typedef struct offload_plugin_t {
  uint32_t version; // OFFLOAD_PLUGIN_VERSION

  // Before any language initialises a device. If it returns false, the plugin hears nothing, not even `finish`.
  bool (*start)(offload_setup_t *setup);
  // When the process ends, after every device is finalised and before the plugin's destructors.
  void (*finish)(void *context);

  // A language begins to use a device, or stops. All its other events for that device come between the two.
  void (*device_initialize)(void *context, const offload_device_t *device);
  void (*device_finalize)(void *context, const offload_device_t *device);

  // A begin and its end come on the thread that makes the call, and nest.
  void (*construct_begin)(void *context, const offload_construct_t *construct, uint64_t *token);
  void (*construct_end)(void *context, const offload_construct_t *construct, uint64_t token);

  // An operation ends when it has been submitted. `error` is null unless that failed, and is valid only during the
  // call.
  void (*operation_begin)(void *context, const offload_operation_t *operation, uint64_t *token);
  void (*operation_end)(void *context, const offload_operation_t *operation, uint64_t token, const char *error);

  // The device has done an UPLOAD, DOWNLOAD, COPY, FILL or LAUNCH, between these times of CLOCK_MONOTONIC. It comes on
  // any thread, perhaps before operation_end, and before any wait for the work returns.
  void (*operation_complete)(void *context, const offload_operation_t *operation, uint64_t token, uint64_t start_ns,
                             uint64_t end_ns);
} offload_plugin_t;

__attribute__((visibility("default"))) extern const offload_plugin_t offload_plugin;

// A plugin that defines this as true also gets operation_complete for each RELEASE whose mode is async. Both times are
// the moment at which its queue reached it, until which the memory was in use.
__attribute__((visibility("default"))) extern const bool offload_plugin_times_releases;

#ifdef __cplusplus
}
#endif

#endif
