/* The workloads of `steady.c` and `steady_openacc.c` by hand, in the fewest calls to CUDA's driver. All memory is
   allocated beforehand, and each workload's data lies side by side, so that it takes one copy each way. */
#define CHECK_WITHOUT_DIRECTIVES
#include "steady.h"

/* The assembler finds the file from `tests/support`, which is among the compiler's `-I` folders. */
extern const char KERNELS[];
__asm__(".pushsection .rodata; KERNELS: .incbin \"../gpu/steady_kernels.ptx\"; .byte 0; .popsection");

#define MUST(call) ((call) ? fprintf(stderr, "%s failed\n", #call), exit(1) : (void)0)

/* `CUDA_MEMCPY3D`. */
struct box_copy {
  struct {
    size_t position[3], level;
    enum { HOST_MEMORY = 1, DEVICE_MEMORY } memory;
    void *host, *device, *array, *reserved;
    size_t pitch, height;
  } from, to;
  size_t width, height, depth;
};

/* What the workloads keep on the device, and its image in pinned memory. */
static struct data {
  double a[COUNT], b[COUNT], c[COUNT], d[COUNT], zeros[4][COUNT], grid[ROWS][2 * WIDTH];
  long sum;
  struct list lists[LISTS];
  double values[LISTS][LIST_COUNT];
} *device, *pinned;
static double *device_large;
static void *streams[COUNT];

static struct {
  void *nothing, *add_four, *add_eight, *add_indices, *add_one, *add_value, *add_to_lists;
} kernels;

static DriverFunction *upload_async, *download_async, *copy_box_async, *wait_for_stream, *wait_for_context;
static int (*launch_kernel)(void *kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                            unsigned shared_bytes, void *stream, void **arguments, void **options);

static int call(DriverFunction *function, const void *first, const void *second, size_t third) {
  return function((uintptr_t)first, (uintptr_t)second, third, (uintptr_t)streams[0]);
}

static void upload(void *to, const void *from, size_t size) { MUST(call(upload_async, to, from, size)); }
static void download(void *to, const void *from, size_t size) { MUST(call(download_async, to, from, size)); }
static void wait_for_all(void) { MUST(call(wait_for_stream, streams[0], NULL, 0)); }

static void launch(void *kernel, unsigned blocks, unsigned threads, void *stream, void *pointer) {
  MUST(launch_kernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, (void *[]){(void *)&pointer}, NULL));
}

static double *const arrays[] = {a, b, c, d};

static void send_arrays(int count) {
  for (int i = 0; i < count; i++) memcpy((char *)pinned + i * sizeof a, arrays[i], sizeof a);
  upload(device, pinned, count * sizeof a);
}

static void fetch_arrays(int count) {
  download(pinned, device, count * sizeof a), wait_for_all();
  for (int i = 0; i < count; i++) memcpy(arrays[i], (char *)pinned + i * sizeof a, sizeof a);
}

static void empty(void) { launch(kernels.nothing, 1, 1, streams[0], NULL), wait_for_all(); }

static void resident(void) { launch(kernels.add_four, 1, COUNT, streams[0], device), wait_for_all(); }

static void tofrom(void) { send_arrays(4), launch(kernels.add_four, 1, COUNT, streams[0], device), fetch_arrays(4); }

static void eight_arrays(void) {
  int count = COUNT, step = 1;
  double scale = 1, shift = 1;
  void *arguments[] = {(void *)&device, &count, &step, &scale, &shift};
  MUST(launch_kernel(kernels.add_eight, 1, 1, 1, COUNT, 1, 1, 0, streams[0], arguments, NULL)), wait_for_all();
}

static void reduction(void) {
  pinned->sum = 0;
  upload(&device->sum, &pinned->sum, sizeof(long));
  launch(kernels.add_indices, 2, COUNT / 2, streams[0], &device->sum);
  download(&pinned->sum, &device->sum, sizeof(long)), wait_for_all();
  EQUAL(pinned->sum, COUNT * (COUNT - 1) / 2);
}

static void update(void) {
  a[0]++, b[0] = -1;
  send_arrays(1), download(pinned->b, device->b, sizeof b), wait_for_all();
  memcpy(b, pinned->b, sizeof b);
  EQUAL(b[0], 1);
}

static void data(void) {
  send_arrays(2), b[0] = -1, fetch_arrays(2);
  EQUAL(b[0], 1);
}

static void private_copy(void) { send_arrays(2), launch(kernels.add_value, 1, 1, streams[0], device), fetch_arrays(1); }

static void chain(void) { launch(kernels.add_one, 1, 1, streams[0], device->a); }

static void independent(void) {
  for (int i = 0; i < COUNT; i++) launch(kernels.add_one, 1, 1, streams[i], &device->a[i]);
  MUST(call(wait_for_context, NULL, NULL, 0));
}

static void transfer(void) {
  upload(device_large, large, sizeof large);
  launch(kernels.add_one, 1, 1, streams[0], &device_large[LARGE - 1]);
  download(large, device_large, sizeof large), wait_for_all();
}

static void deep_copy(void) {
  const size_t size = sizeof pinned->lists + sizeof pinned->values;
  for (int i = 0; i < LISTS; i++) {
    pinned->lists[i] = (struct list){device->values[i], lists[i].count};
    memcpy(pinned->values[i], lists[i].values, lists[i].count * sizeof(double));
  }
  upload(device->lists, pinned->lists, size);
  launch(kernels.add_to_lists, 8, LISTS / 8, streams[0], device->lists);
  download(pinned->lists, device->lists, size), wait_for_all();
  for (int i = 0; i < LISTS; i++) {
    lists[i].count = pinned->lists[i].count;
    memcpy(lists[i].values, pinned->values[i], lists[i].count * sizeof(double));
  }
}

static void rows(void) {
  const size_t width = WIDTH * sizeof(double);
  change_grid();
  for (int row = 0; row < ROWS; row++) memcpy((char *)pinned->grid + row * width, grid[row], width);
  struct box_copy copy = {.width = width, .height = ROWS, .depth = 1};
  copy.from.memory = HOST_MEMORY, copy.from.host = pinned->grid, copy.from.pitch = width;
  copy.to.memory = DEVICE_MEMORY, copy.to.device = device->grid, copy.to.pitch = sizeof *grid;
  copy.from.height = copy.to.height = ROWS;
  MUST(call(copy_box_async, &copy, streams[0], 0)), wait_for_all();
}

static double measure(const struct workload *workload, long rounds) {
  if (workload->data == ABSENT) return time_of(workload, rounds, wait_for_all);
  memset(pinned, 0, sizeof *pinned), upload(device, pinned, sizeof *pinned), wait_for_all();
  send_arrays(4), wait_for_all();
  double time = time_of(workload, rounds, wait_for_all);
  download(grid, device->grid, sizeof grid), fetch_arrays(4);
  return time;
}

static DriverFunction *cuda(const char *name) { return driver_function("libcuda.so.1", name); }

static void start_the_driver(void) {
  enum { CU_CTX_SCHED_BLOCKING_SYNC = 4, CU_STREAM_NON_BLOCKING = 1 };
  const char *way = getenv("OFFLOAD_GPU_WAIT");
  void *context = NULL, *module = NULL;
  MUST(call(cuda("cuInit"), NULL, NULL, 0));
  if (way && strcmp(way, "sleep") == 0)
    MUST(cuda("cuDevicePrimaryCtxSetFlags_v2")(0, CU_CTX_SCHED_BLOCKING_SYNC, 0, 0));
  MUST(call(cuda("cuDevicePrimaryCtxRetain"), (void *)&context, NULL, 0));
  MUST(call(cuda("cuCtxSetCurrent"), context, NULL, 0));
  MUST(call(cuda("cuModuleLoadData"), (void *)&module, KERNELS, 0));
#define FIND(name) MUST(call(cuda("cuModuleGetFunction"), (void *)&kernels.name, module, (uintptr_t)#name))
  FIND(nothing), FIND(add_four), FIND(add_eight), FIND(add_indices), FIND(add_one), FIND(add_value), FIND(add_to_lists);
  for (int i = 0; i < COUNT; i++) MUST(cuda("cuStreamCreate")((uintptr_t)&streams[i], CU_STREAM_NON_BLOCKING, 0, 0));
  MUST(cuda("cuMemAlloc_v2")((uintptr_t)&device, sizeof *device, 0, 0));
  MUST(cuda("cuMemAlloc_v2")((uintptr_t)&device_large, sizeof large, 0, 0));
  MUST(cuda("cuMemAllocHost_v2")((uintptr_t)&pinned, sizeof *pinned, 0, 0));
  upload_async = cuda("cuMemcpyHtoDAsync_v2"), download_async = cuda("cuMemcpyDtoHAsync_v2");
  wait_for_stream = cuda("cuStreamSynchronize"), wait_for_context = cuda("cuCtxSynchronize");
  copy_box_async = cuda("cuMemcpy3DAsync_v2");
  // NOLINTNEXTLINE(bugprone-casting-through-void)
  launch_kernel = (__typeof__(launch_kernel))(void *)cuda("cuLaunchKernel");
}

int main(int argc, char **argv) {
  static const struct workload workloads[] = {
      {"empty", empty, ABSENT, NULL},
      {"tofrom", tofrom, ABSENT, has_sums},
      {"resident", resident, PRESENT, has_sums},
      {"eight", eight_arrays, PRESENT, has_sums},
      {"reduction", reduction, ABSENT, NULL},
      {"update", update, PRESENT, counts_in_first},
      {"data", data, ABSENT, NULL},
      {"chain", chain, PRESENT, counts_in_first},
      {"independent", independent, PRESENT, counts_in_each},
      {"firstprivate", private_copy, ABSENT, counts_in_first},
      {"large", transfer, ABSENT, counts_in_large},
      {"mapper", deep_copy, ABSENT, counts_in_lists},
      {"rectangle", rows, PRESENT, counts_in_grid},
      {"strided", rows, PRESENT, counts_in_grid},
      {NULL},
  };
  /* A driver spins by default, and its flags cannot be set once it runs. */
  unsetenv("STEADY_SPIN");
  start_the_driver();
  return measure_named(workloads, argv + 1, measure);
}
