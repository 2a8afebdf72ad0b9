/* Uses only LLVM's header. Its arguments are a type of device, and the parts to run on it. */
#define _GNU_SOURCE
#include <stdbool.h>

#include <OffloadAPI.h>

#include "api.h"

static ol_device_handle_t device, host;

static void properties(void) {
  size_t size = 0;
  char name[256];
  OK(olGetDeviceInfoSize(device, OL_DEVICE_INFO_NAME, &size));
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, size, name));
  EQUAL(strlen(name) + 1, size);
  printf("device: %s\n", name);
  FAILS(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, size - 1, name), INVALID_SIZE);
  FAILS(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, 0, name), INVALID_SIZE);
  FAILS(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, size, NULL), INVALID_NULL_POINTER);
  FAILS(olGetDeviceInfo(NULL, OL_DEVICE_INFO_NAME, size, name), INVALID_NULL_HANDLE);
  FAILS(olGetDeviceInfo(device, OL_DEVICE_INFO_FORCE_UINT32, size, name), INVALID_ENUMERATION);
  FAILS(olGetDeviceInfoSize(device, OL_DEVICE_INFO_NAME, NULL), INVALID_NULL_POINTER);

  const ol_device_info_t numbers[] = {OL_DEVICE_INFO_TYPE,
                                      OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE,
                                      OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE_PER_DIMENSION,
                                      OL_DEVICE_INFO_VENDOR_ID,
                                      OL_DEVICE_INFO_NUM_COMPUTE_UNITS,
                                      OL_DEVICE_INFO_MAX_CLOCK_FREQUENCY,
                                      OL_DEVICE_INFO_MEMORY_CLOCK_RATE,
                                      OL_DEVICE_INFO_ADDRESS_BITS,
                                      OL_DEVICE_INFO_GLOBAL_MEM_SIZE,
                                      OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    uint32_t words[4] = {0};
    OK(olGetDeviceInfoSize(device, numbers[i], &size));
    OK(olGetDeviceInfo(device, numbers[i], sizeof words, words));
    printf("property %d has %zu bytes: %u %u %u\n", numbers[i], size, words[0], words[1], words[2]);
  }

  ol_platform_handle_t platform = NULL;
  ol_platform_backend_t backend;
  ol_code_location_t here = {__func__, __FILE__, __LINE__, 1};
  OK(olGetDeviceInfoWithCodeLoc(device, OL_DEVICE_INFO_PLATFORM, sizeof(void *), &platform, &here));
  OK(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  printf("back end: %d\n", backend);
  OK(olGetPlatformInfoSize(platform, OL_PLATFORM_INFO_VERSION, &size));
  CHECK(size > 1);
  FAILS(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, 1, &backend), INVALID_SIZE);
  FAILS(olGetPlatformInfo(platform, OL_PLATFORM_INFO_FORCE_UINT32, sizeof name, name), INVALID_ENUMERATION);
  FAILS(olGetPlatformInfo(NULL, OL_PLATFORM_INFO_NAME, sizeof name, name), INVALID_NULL_HANDLE);
}

static void arguments(void) {
  long from[2] = {3, 4}, to[2] = {0};
  void *address = NULL;
  ol_queue_handle_t queue;
  ol_event_handle_t event;
  ol_program_handle_t program;
  ol_symbol_handle_t symbol;
  size_t size;
  bool truth;
  OK(olMemcpy(NULL, to, host, from, host, sizeof from));
  CHECK(to[0] == 3 && to[1] == 4);
  FAILS(olMemcpy(NULL, NULL, host, from, host, 8), INVALID_NULL_POINTER);
  FAILS(olMemcpy(NULL, to, NULL, from, host, 8), INVALID_NULL_HANDLE);
  FAILS(olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 8, &address), INVALID_NULL_HANDLE);
  FAILS(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 0, &address), INVALID_SIZE);
  FAILS(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 8, NULL), INVALID_NULL_POINTER);
  FAILS(olMemFree(NULL), INVALID_NULL_POINTER);
  FAILS(olMemFree(from), INVALID_ARGUMENT);
  FAILS(olMemFill(NULL, NULL, 8, from, 16), INVALID_NULL_POINTER);
  FAILS(olMemFill(NULL, to, 8, from, 12), INVALID_SIZE);
  FAILS(olGetMemInfo(from, OL_MEM_INFO_SIZE, sizeof size, &size), NOT_FOUND);
  FAILS(olMemRegister(device, NULL, 8, 0, &address), INVALID_NULL_POINTER);
  FAILS(olMemUnregister(NULL, from), INVALID_NULL_HANDLE);
  FAILS(olCreateQueue(NULL, &queue), INVALID_NULL_HANDLE);
  FAILS(olCreateQueue(device, NULL), INVALID_NULL_POINTER);
  FAILS(olSyncQueue(NULL), INVALID_NULL_HANDLE);
  FAILS(olDestroyQueue(NULL), INVALID_NULL_HANDLE);
  FAILS(olGetQueueInfo(NULL, OL_QUEUE_INFO_EMPTY, sizeof truth, &truth), INVALID_NULL_HANDLE);
  FAILS(olWaitEvents(NULL, &event, 1), INVALID_NULL_HANDLE);
  FAILS(olLaunchHostFunction(NULL, free, NULL), INVALID_NULL_HANDLE);
  FAILS(olCreateEvent(NULL, &event), INVALID_NULL_HANDLE);
  FAILS(olSyncEvent(NULL), INVALID_NULL_HANDLE);
  FAILS(olDestroyEvent(NULL), INVALID_NULL_HANDLE);
  FAILS(olCreateProgram(device, NULL, 8, &program), INVALID_NULL_POINTER);
  FAILS(olIsValidBinary(NULL, from, 8, &truth), INVALID_NULL_HANDLE);
  FAILS(olDestroyProgram(NULL), INVALID_NULL_HANDLE);
  FAILS(olGetSymbol(NULL, "add", OL_SYMBOL_KIND_KERNEL, &symbol), INVALID_NULL_HANDLE);
  FAILS(olLaunchKernel(NULL, device, NULL, NULL, 0, &ONE_THREAD), INVALID_NULL_HANDLE);
  FAILS(olCalculateOptimalOccupancy(device, NULL, 0, &size), INVALID_NULL_HANDLE);
}

static void allocations(void) {
  for (ol_alloc_type_t type = OL_ALLOC_TYPE_HOST; type <= OL_ALLOC_TYPE_MANAGED; type++) {
    char *block = NULL, *base = NULL;
    size_t size = 0;
    ol_alloc_type_t kind;
    ol_device_handle_t owner;
    OK(olMemAlloc(device, type, 100, (void **)&block));
    OK(olGetMemInfo(block + 99, OL_MEM_INFO_BASE, sizeof base, &base));
    OK(olGetMemInfo(block, OL_MEM_INFO_SIZE, sizeof size, &size));
    OK(olGetMemInfo(block, OL_MEM_INFO_TYPE, sizeof kind, &kind));
    OK(olGetMemInfo(block, OL_MEM_INFO_DEVICE, sizeof(void *), &owner));
    CHECK(base == block && size == 100 && kind == type && owner == device);
    FAILS(olGetMemInfo(block + 100, OL_MEM_INFO_SIZE, sizeof size, &size), NOT_FOUND);
    OK(olMemFree(block));
    FAILS(olMemFree(block), INVALID_ARGUMENT);
  }
  static char pinned[4096];
  void *address = NULL;
  OK(olMemRegister(device, pinned, sizeof pinned, 0, &address));
  CHECK(address);
  OK(olMemUnregister(device, pinned));
}

static void count(void *counter) { ++*(int *)counter; }

static void queues(void) {
  ol_queue_handle_t first, second, owner = NULL;
  ol_event_handle_t event;
  ol_device_handle_t where = NULL;
  int *cells, seen[8] = {0}, pattern = 0x01020304, last = 9, calls = 0;
  bool is_done = false;
  OK(olCreateQueue(device, &first));
  OK(olCreateQueue(device, &second));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof seen, (void **)&cells));
  OK(olMemFill(first, cells, sizeof pattern, &pattern, 7 * sizeof(int)));
  OK(olMemcpy(first, cells + 7, device, &last, host, sizeof last));
  OK(olCreateEvent(first, &event));
  OK(olWaitEvents(second, &event, 1));
  OK(olMemcpy(second, seen, host, cells, device, sizeof seen));
  OK(olLaunchHostFunction(second, count, &calls));
  OK(olSyncQueue(second));
  CHECK(seen[0] == pattern && seen[6] == pattern && seen[7] == 9 && calls == 1);
  FAILS(olMemcpy(first, seen, host, &last, host, sizeof last), INVALID_ARGUMENT);

  OK(olSyncEvent(event));
  OK(olGetEventInfo(event, OL_EVENT_INFO_IS_COMPLETE, sizeof is_done, &is_done));
  OK(olGetEventInfo(event, OL_EVENT_INFO_QUEUE, sizeof(void *), &owner));
  CHECK(is_done && owner == first);
  OK(olGetQueueInfo(second, OL_QUEUE_INFO_EMPTY, sizeof is_done, &is_done));
  OK(olGetQueueInfo(second, OL_QUEUE_INFO_DEVICE, sizeof(void *), &where));
  CHECK(is_done && where == device);
  OK(olDestroyEvent(event));
  OK(olSyncQueue(first));
  OK(olDestroyQueue(first));
  OK(olDestroyQueue(second));
  OK(olMemFree(cells));
}

static void programs(void) {
  size_t size = read_image(), bytes = 0;
  ol_program_handle_t program;
  ol_symbol_handle_t add, total, again;
  bool is_valid = false;
  OK(olIsValidBinary(device, image, size, &is_valid));
  CHECK(is_valid);
  OK(olIsValidBinary(device, "no image at all", 16, &is_valid));
  CHECK(!is_valid);
  OK(olCreateProgram(device, image, size, &program));
  OK(olGetSymbol(program, "add", OL_SYMBOL_KIND_KERNEL, &add));
  OK(olGetSymbol(program, "add", OL_SYMBOL_KIND_KERNEL, &again));
  CHECK(add == again);
  OK(olGetSymbol(program, "total", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &total));
  FAILS(olGetSymbol(program, "absent", OL_SYMBOL_KIND_KERNEL, &again), NOT_FOUND);

  long words[] = {1, 2, 3, 4, 5, 6, 7}, *address = NULL, sum = 0;
  OK(olGetSymbolInfo(total, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof(void *), &address));
  OK(olGetSymbolInfo(total, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof bytes, &bytes));
  OK(olLaunchKernel(NULL, device, add, words, sizeof words, &ONE_THREAD));
  OK(olMemcpy(NULL, &sum, host, address, device, bytes));
  EQUAL(sum, 5 + 15 + 42);
  FAILS(olLaunchKernel(NULL, device, total, words, sizeof words, &ONE_THREAD), SYMBOL_KIND);
  FAILS(olLaunchKernel(NULL, device, add, NULL, sizeof words, &ONE_THREAD), INVALID_ARGUMENT);
  FAILS(olGetSymbolInfo(add, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof bytes, &bytes), SYMBOL_KIND);
  OK(olCalculateOptimalOccupancy(device, add, 0, &bytes));
  CHECK(bytes >= 1);
  OK(olDestroyProgram(program));
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*run)(void);
  } parts[] = {{"properties", properties},
               {"arguments", arguments},
               {"allocations", allocations},
               {"queues", queues},
               {"programs", programs}};
  FAILS(olSyncQueue(NULL), UNINITIALIZED);
  OK(olInit());
  OK(olInit());
  OK(olShutDown());
  host = find_device("host", 0), device = find_device(argv[1], 0);
  for (int i = 2; i < argc; i++)
    for (size_t part = 0; part < sizeof parts / sizeof *parts; part++)
      if (strcmp(argv[i], parts[part].name) == 0) parts[part].run();
  OK(olShutDown());
  FAILS(olSyncQueue(NULL), UNINITIALIZED);
  return conclude("olInit");
}
