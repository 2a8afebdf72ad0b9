/* Calls a double as the vendor's own header declares the driver, and breaks the rule that the argument names. */
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define PICK(cuda, hip) hip
typedef void *Address;
#else
#include <cuda.h>
#define PICK(cuda, hip) cuda
typedef CUdeviceptr Address;
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BOTH(name) PICK(cu##name, hip##name)
#define TYPE(lower, upper) PICK(CU##lower, hip##upper##_t)
#define MUST(call) must(call, #call)

static const char *rule;
static TYPE(stream, Stream) stream;
static TYPE(module, Module) module;
static TYPE(function, Function) kernel;
static Address memory;
static long value = 20;

static int breaks(const char *name) { return strcmp(rule, name) == 0; }

static void must(int status, const char *call) {
  if (status != 0) printf("%s returned %d\n", call, status), exit(1);
}

static void use_device(int device) {
#ifdef __HIP_PLATFORM_AMD__
  MUST(hipSetDevice(device));
#else
  CUcontext context;
  MUST(cuDevicePrimaryCtxRetain(&context, device));
  MUST(cuCtxSetCurrent(context));
#endif
}

static void *allocate(void *unused) {
  MUST(PICK(cuMemAlloc, hipMalloc)(&memory, 256));
  return unused;
}

static void load(const char *path, const char *name) {
  static char image[1 << 20];
  FILE *file = fopen(path, "rb");
  if (!file || fread(image, 1, sizeof image - 1, file) == 0) exit(2);
  fclose(file);
  MUST(BOTH(ModuleLoadData)(&module, image));
  MUST(BOTH(ModuleGetFunction)(&kernel, module, name));
}

static void launch(void) {
  Address arguments[2] = {memory, 0};
  size_t size = breaks("arguments") ? 4 : sizeof *arguments;
  void *extra[] = {PICK(CU_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_POINTER), arguments,
                   PICK(CU_LAUNCH_PARAM_BUFFER_SIZE, HIP_LAUNCH_PARAM_BUFFER_SIZE), &size,
                   PICK(CU_LAUNCH_PARAM_END, HIP_LAUNCH_PARAM_END)};
  if (breaks("overrun")) arguments[0] = PICK(memory, (char *)memory) + 256;
  unsigned grid = breaks("grid") ? 0 : 1, block = breaks("block") ? 512 : 256, shared = breaks("shared") << 17;
  MUST(PICK(cuLaunchKernel, hipModuleLaunchKernel)(kernel, grid, 1, 1, block, 1, 1, shared, stream, NULL, extra));
}

static void on_host(TYPE(stream, Stream) own, TYPE(result, Error) status, void *unused) {
  printf("callback %d\n", status);
  if (breaks("callback")) BOTH(StreamQuery)(own);
}

/* With the header's numbers, the answers must be those of the double's model. */
static void print_attributes(void) {
#define ATTRIBUTE(cuda, hip) PICK(CU_DEVICE_ATTRIBUTE_##cuda, hipDeviceAttribute##hip)
  const int attributes[] = {ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR, ComputeCapabilityMajor),
                            ATTRIBUTE(COMPUTE_CAPABILITY_MINOR, ComputeCapabilityMinor),
                            ATTRIBUTE(MULTIPROCESSOR_COUNT, MultiprocessorCount),
                            ATTRIBUTE(WARP_SIZE, WarpSize),
                            ATTRIBUTE(MAX_THREADS_PER_BLOCK, MaxThreadsPerBlock),
                            ATTRIBUTE(MAX_GRID_DIM_X, MaxGridDimX),
                            ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR, MaxThreadsPerMultiProcessor),
                            ATTRIBUTE(PAGEABLE_MEMORY_ACCESS, PageableMemoryAccess)};
  for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
    int answer;
    MUST(BOTH(DeviceGetAttribute)(&answer, attributes[i], 0));
    printf("%d ", answer);
  }
  puts("");
}

/* Takes the first long from the second row of the second plane, with the vendor's own struct. */
static void upload_rows(void) {
  static long planes[2][3][4];
  planes[1][1][2] = value;
  size_t pitch = breaks("pitch") ? 4 : breaks("planes") ? 256 : 16, height = breaks("height") ? 1 : 2;
#ifdef __HIP_PLATFORM_AMD__
  hipMemcpy3DParms rows = {.srcPos = {16, 1, 1}, .srcPtr = {planes, 32, 32, 3}, .dstPtr = {memory, pitch, 8, height}};
  rows.extent = (hipExtent){8, 2, 1}, rows.kind = hipMemcpyHostToDevice;
#else
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization)
  CUDA_MEMCPY3D rows = {.srcXInBytes = 16, .srcY = 1, .srcZ = 1, .srcHost = planes, .srcPitch = 32, .srcHeight = 3};
  rows.srcMemoryType = CU_MEMORYTYPE_HOST, rows.dstMemoryType = CU_MEMORYTYPE_DEVICE, rows.dstDevice = memory;
  rows.dstPitch = pitch, rows.dstHeight = height, rows.WidthInBytes = 8, rows.Height = 2, rows.Depth = 1;
#endif
  MUST(BOTH(Memcpy3DAsync)(&rows, stream));
}

static void finish(void) {
  TYPE(event, Event) start, end;
  MUST(PICK(cuEventCreate, hipEventCreateWithFlags)(&start, breaks("timing") ? 2 : 0));
  MUST(PICK(cuEventCreate, hipEventCreateWithFlags)(&end, 0));
  MUST(BOTH(EventRecord)(start, stream));
  MUST(BOTH(MemcpyDtoHAsync)(&value, memory, sizeof value, stream));
  MUST(BOTH(EventRecord)(end, stream));
  printf("before the wait %ld\n", value);
  if (breaks("free")) MUST(PICK(cuMemFree, hipFree)(memory));
  if (breaks("unload")) MUST(BOTH(ModuleUnload)(module));
  if (breaks("exit")) exit(0);
  int status, polls = 0;
  while ((status = BOTH(EventQuery)(end)) == PICK(CUDA_ERROR_NOT_READY, hipErrorNotReady)) polls++;
  MUST(status);
  float milliseconds;
  MUST(BOTH(EventElapsedTime)(&milliseconds, start, end));
  printf("after the wait %ld, polled %d, timed %d\n", value, polls > 0, milliseconds > 0);
  MUST(BOTH(StreamAddCallback)(stream, on_host, NULL, 0));
  MUST(BOTH(StreamSynchronize)(stream));
}

int main(int argc, char **argv) {
  rule = argv[1];
  setbuf(stdout, NULL);
  if (!breaks("init")) MUST(BOTH(Init)(0));
  use_device(0);
  print_attributes();
  load(argv[2], "add_one");
  MUST(PICK(cuStreamCreate, hipStreamCreateWithFlags)(&stream, PICK(CU_STREAM_NON_BLOCKING, hipStreamNonBlocking)));
  pthread_t thread;
  if (breaks("thread")) pthread_create(&thread, NULL, allocate, NULL), pthread_join(thread, NULL);
  allocate(NULL);
  if (breaks("touch")) value = *(volatile long *)memory; /* NOLINT(performance-no-int-to-ptr) */
  if (breaks("stream")) MUST(BOTH(StreamDestroy)(stream));
  if (breaks("release")) MUST(BOTH(DevicePrimaryCtxRelease)(0));
  if (breaks("rows") || breaks("pitch") || breaks("height") || breaks("planes"))
    upload_rows();
  else
    MUST(BOTH(MemcpyHtoDAsync)(memory, &value, breaks("range") ? 257 : sizeof value, stream));
  if (breaks("reuse")) value = 30;
  if (breaks("device")) use_device(1);
  launch();
  finish();
}
