// The C interface of the offload runtime's core. Link with -loffload from `offload libdir`.
//
// The ol functions are those of LLVM 22's liboffload, whose <OffloadAPI.h> may be included before this file. Without
// it, this file declares those that a front end needs. The olx functions are this runtime's own.
//
// Every function gives OL_SUCCESS, or an error that lasts as long as the process. After some hundreds of different
// errors with one code, further messages leave out addresses, and in the end all details, so that memory stays bounded.

#ifndef OFFLOAD_H
#define OFFLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef OL_VERSION_MAJOR
#define OL_SUCCESS NULL

typedef struct ol_device_impl_t *ol_device_handle_t;
typedef struct ol_event_impl_t *ol_event_handle_t;
typedef struct ol_program_impl_t *ol_program_handle_t;
typedef struct ol_queue_impl_t *ol_queue_handle_t;
typedef struct ol_symbol_impl_t *ol_symbol_handle_t;

typedef enum ol_errc_t {
  OL_ERRC_SUCCESS = 0,
  OL_ERRC_UNKNOWN = 1,
  OL_ERRC_INVALID_BINARY = 3,
  OL_ERRC_INVALID_NULL_POINTER = 4,
  OL_ERRC_INVALID_ARGUMENT = 5,
  OL_ERRC_NOT_FOUND = 6,
  OL_ERRC_OUT_OF_RESOURCES = 7,
  OL_ERRC_INVALID_SIZE = 8,
  OL_ERRC_INVALID_ENUMERATION = 9,
  OL_ERRC_INVALID_VALUE = 11,
  OL_ERRC_UNSUPPORTED = 13,
  OL_ERRC_BACKEND_FAILURE = 17,
  OL_ERRC_UNINITIALIZED = 18,
  OL_ERRC_INVALID_NULL_HANDLE = 19,
  OL_ERRC_INVALID_PLATFORM = 20,
  OL_ERRC_INVALID_DEVICE = 21,
  OL_ERRC_INVALID_QUEUE = 22,
  OL_ERRC_INVALID_EVENT = 23,
  OL_ERRC_SYMBOL_KIND = 24
} ol_errc_t;

typedef struct ol_error_struct_t {
  ol_errc_t Code;
  const char *Details;
} ol_error_struct_t;
typedef const ol_error_struct_t *ol_result_t;

typedef enum ol_alloc_type_t { OL_ALLOC_TYPE_HOST, OL_ALLOC_TYPE_DEVICE, OL_ALLOC_TYPE_MANAGED } ol_alloc_type_t;
typedef enum ol_symbol_kind_t { OL_SYMBOL_KIND_KERNEL, OL_SYMBOL_KIND_GLOBAL_VARIABLE } ol_symbol_kind_t;
typedef enum ol_device_type_t { OL_DEVICE_TYPE_GPU = 2, OL_DEVICE_TYPE_CPU, OL_DEVICE_TYPE_HOST } ol_device_type_t;
typedef enum ol_device_info_t {
  OL_DEVICE_INFO_TYPE = 0, // ol_device_type_t
  OL_DEVICE_INFO_NAME = 2, // char[]
  OL_DEVICE_INFO_UID = 4   // char[]
} ol_device_info_t;

typedef struct ol_dimensions_t {
  uint32_t x, y, z;
} ol_dimensions_t;

typedef struct ol_kernel_launch_size_args_t {
  size_t Dimensions;
  ol_dimensions_t NumGroups;
  ol_dimensions_t GroupSize;
  size_t DynSharedMemory;
} ol_kernel_launch_size_args_t;

ol_result_t olInit(void);
ol_result_t olShutDown(void);
// GPUs come first, then CPU devices, and last the host. The callback gives false to stop.
ol_result_t olIterateDevices(bool (*Callback)(ol_device_handle_t Device, void *UserData), void *UserData);
ol_result_t olGetDeviceInfo(ol_device_handle_t Device, ol_device_info_t PropName, size_t PropSize, void *PropValue);
ol_result_t olCreateQueue(ol_device_handle_t Device, ol_queue_handle_t *Queue);
ol_result_t olDestroyQueue(ol_queue_handle_t Queue);
ol_result_t olCreateEvent(ol_queue_handle_t Queue, ol_event_handle_t *Event);
ol_result_t olWaitEvents(ol_queue_handle_t Queue, ol_event_handle_t *Events, size_t NumEvents);
ol_result_t olSyncEvent(ol_event_handle_t Event);
ol_result_t olDestroyEvent(ol_event_handle_t Event);
ol_result_t olGetSymbol(ol_program_handle_t Program, const char *Name, ol_symbol_kind_t Kind,
                        ol_symbol_handle_t *Symbol);
#endif

// Listeners

// Each is one bit.
typedef enum olx_operation_kind_t {
  OLX_ALLOCATE = 1 << 0, // Source is the host data that it is for, if any. Destination is known only at the end.
  OLX_RELEASE = 1 << 1,  // Source is as above.
  OLX_COPY = 1 << 2,     // A fill whose pattern has different bytes is reported as copies.
  OLX_FILL = 1 << 3,     // Has no Source.
  OLX_LAUNCH = 1 << 4,   // Name is the kernel's.
  OLX_LOAD = 1 << 5,     // Source is the image.
  OLX_UNLOAD = 1 << 6,   // Has only a Device.
  OLX_MAP = 1 << 7,      // Source is on the host, and Destination on the device.
  OLX_UNMAP = 1 << 8,    // As OLX_MAP.
  OLX_WAIT = 1 << 9,     // Has only a Device.
  OLX_EVERYTHING = 0x3ff
} olx_operation_kind_t;

// Valid during the callback. What does not apply is null or 0.
typedef struct olx_operation_t {
  olx_operation_kind_t Kind;
  ol_device_handle_t Device;
  const void *Source;
  void *Destination;
  size_t Size;
  const char *Name; // The kernel's or the variable's.
} olx_operation_t;

// Receives the operations of the calls that it is passed to, and of no other. The struct must stay as it is during the
// call. Its functions and Context must stay valid until the work is complete: when a wait for it has returned, or a
// query has said so, Completed has run. The listener may be null, and so may any callback.
//
// Callbacks may call the runtime. But Completed and host functions hold up their queue, so they cannot wait for later
// work on it, or for work that depends on that. Such a call gives OL_ERRC_INVALID_QUEUE.
typedef struct olx_listener_t {
  uint32_t Wanted; // Kinds of operation, or'ed together.
  void *Context;
  // Both run on the calling thread. Begin may set the token, which the other two then get.
  void (*Begin)(void *Context, const olx_operation_t *Operation, uint64_t *Token);
  void (*End)(void *Context, const olx_operation_t *Operation, uint64_t Token, ol_result_t Result);
  // The device has finished a copy, fill or launch, if such operations are wanted. It runs on any thread, perhaps
  // before End. The times are nanoseconds of CLOCK_MONOTONIC.
  void (*Completed)(void *Context, uint64_t Token, uint64_t StartTime, uint64_t EndTime);
} olx_listener_t;

// Each is the ol function of the same name, with a listener. A null queue makes a copy, fill or launch synchronous.
ol_result_t olxMemAlloc(ol_device_handle_t Device, ol_alloc_type_t Type, size_t Size, void **Allocation,
                        const olx_listener_t *Listener);
ol_result_t olxMemFree(void *Address, const olx_listener_t *Listener);
ol_result_t olxMemcpy(ol_queue_handle_t Queue, void *Destination, ol_device_handle_t DestinationDevice,
                      const void *Source, ol_device_handle_t SourceDevice, size_t Size, const olx_listener_t *Listener);
ol_result_t olxMemFill(ol_queue_handle_t Queue, void *Address, size_t PatternSize, const void *Pattern, size_t Size,
                       const olx_listener_t *Listener);
ol_result_t olxCreateProgram(ol_device_handle_t Device, const void *Image, size_t Size, ol_program_handle_t *Program,
                             const olx_listener_t *Listener);
ol_result_t olxDestroyProgram(ol_program_handle_t Program, const olx_listener_t *Listener);
// On a CPU device, a kernel is a C function of a shared library. It is called once, with each 8 bytes of the arguments
// as one integer or pointer.
ol_result_t olxLaunchKernel(ol_queue_handle_t Queue, ol_device_handle_t Device, ol_symbol_handle_t Kernel,
                            const void *Arguments, size_t ArgumentsSize, const ol_kernel_launch_size_args_t *Sizes,
                            const olx_listener_t *Listener);
ol_result_t olxSyncQueue(ol_queue_handle_t Queue, const olx_listener_t *Listener);

// Device memory, taken at once and given back when the queue's work so far has finished.
ol_result_t olxQueueAlloc(ol_queue_handle_t Queue, size_t Size, void **Allocation, const olx_listener_t *Listener);
ol_result_t olxQueueFree(ol_queue_handle_t Queue, void *Address, const olx_listener_t *Listener);

// Leases and mapped data

// Keeps a device started, and has its own count on each range in the device's one table of mapped data, which OpenMP
// and OpenACC use too. A range stays mapped while anybody counts it. A device takes 1024 leases at a time.
typedef struct olx_lease_impl_t *olx_lease_handle_t;

ol_result_t olxTakeLease(ol_device_handle_t Device, olx_lease_handle_t *Lease);
// Drops the lease's counts, and releases, without copying, the ranges that nobody else holds.
ol_result_t olxGiveBackLease(olx_lease_handle_t Lease, const olx_listener_t *Listener);

typedef enum olx_map_flag_t {
  OLX_MAP_TO = 1 << 0,      // Upload when the range is created, and in an update.
  OLX_MAP_FROM = 1 << 1,    // Download when the range is removed, and in an update.
  OLX_MAP_ALWAYS = 1 << 2,  // Copy even if the range stays as it is.
  OLX_MAP_PRESENT = 1 << 3, // Fail with OL_ERRC_NOT_FOUND if the range is not mapped.
  OLX_MAP_DELETE = 1 << 4   // An exit drops this lease's whole count.
} olx_map_flag_t;

typedef struct olx_map_item_t {
  void *Host;
  size_t Size;
  uint32_t Flags;
  const char *Name; // For messages and listeners; may be null.
  void *Device;     // Set by olxMapEnter.
} olx_map_item_t;

// Each acts on all its items or, if it fails, on none. With a null queue it waits for its copies.
ol_result_t olxMapEnter(olx_lease_handle_t Lease, ol_queue_handle_t Queue, olx_map_item_t *Items, size_t Count,
                        const olx_listener_t *Listener);
ol_result_t olxMapExit(olx_lease_handle_t Lease, ol_queue_handle_t Queue, const olx_map_item_t *Items, size_t Count,
                       const olx_listener_t *Listener);
ol_result_t olxMapUpdate(olx_lease_handle_t Lease, ol_queue_handle_t Queue, const olx_map_item_t *Items, size_t Count,
                         const olx_listener_t *Listener);
// Gives null unless all of the range is mapped, by whichever language.
ol_result_t olxMapFind(olx_lease_handle_t Lease, const void *Host, size_t Size, void **Device);

// Graphs

typedef struct olx_graph_impl_t *olx_graph_handle_t;

// A queue that keeps its work instead of running it. It refuses olSyncQueue, olCreateEvent and olLaunchHostFunction
// with OL_ERRC_INVALID_QUEUE, and stays usable. Destroy it with olDestroyQueue.
ol_result_t olxCreateRecorder(ol_device_handle_t Device, ol_queue_handle_t *Recorder);
// What the recorder has been given since it was made, or since the last such call.
ol_result_t olxTakeGraph(ol_queue_handle_t Recorder, olx_graph_handle_t *Graph);
// Puts the work on a queue of the same device, after the graph's earlier replays. Addresses and kernel arguments are as
// recorded, and each copy reads its source anew. With a null queue it waits for the work. One thread at a time may call
// this for a graph.
ol_result_t olxReplayGraph(olx_graph_handle_t Graph, ol_queue_handle_t Queue, const olx_listener_t *Listener);
// Waits for its replays, and gives back the memory that was freed while it was recorded.
ol_result_t olxDestroyGraph(olx_graph_handle_t Graph);

#ifdef __cplusplus
}
#endif

#endif
