// The language's runtime: a front end on the core, with a lease and a listener of its own.
#include "vectors.h"
#include <offload.h>
#include <stdio.h>
#include <stdlib.h>

static ol_device_handle_t device;
static olx_lease_handle_t lease;
static ol_program_handle_t program;
static ol_symbol_handle_t scale;

static void require(ol_result_t result) {
  if (result == OL_SUCCESS) return;
  fprintf(stderr, "vectors: %s\n", result->Details);
  exit(1);
}

static void trace(void *context, const olx_operation_t *operation, uint64_t token, ol_result_t result) {
  printf("vectors: %s %s\n", operation->Kind == OLX_COPY ? "copy" : "launch", operation->Name);
}

static const olx_listener_t listener = {.Wanted = OLX_COPY | OLX_LAUNCH, .End = trace};

static bool choose_cpu(ol_device_handle_t candidate, void *unused) {
  ol_device_type_t type;
  require(olGetDeviceInfo(candidate, OL_DEVICE_INFO_TYPE, sizeof type, &type));
  if (type == OL_DEVICE_TYPE_CPU) device = candidate;
  return !device;
}

void vectors_start(const char *kernels) {
  static char image[1 << 20];
  FILE *file = fopen(kernels, "rb");
  if (!file) perror(kernels), exit(1);
  size_t size = fread(image, 1, sizeof image, file);
  fclose(file);

  require(olInit());
  require(olIterateDevices(choose_cpu, NULL));
  require(olxTakeLease(device, &lease));
  // The core announces no device's start or stop, since another language may have it running already.
  puts("vectors: initialise");
  require(olxCreateProgram(device, image, size, &program, &listener));
  require(olGetSymbol(program, "scale", OL_SYMBOL_KIND_KERNEL, &scale));
}

void vectors_scale(double *vector, size_t length, const char *name, double factor) {
  // This is the language's whole data policy: use what is on the device, and copy anything else there and back.
  olx_map_item_t items[] = {{vector, length * sizeof *vector, OLX_MAP_TO | OLX_MAP_FROM, name, NULL},
                            {&factor, sizeof factor, OLX_MAP_TO, "factor", NULL}};
  require(olxMapEnter(lease, NULL, items, 2, &listener));
  struct {
    void *vector;
    size_t length;
    void *factor;
  } arguments = {items[0].Device, length, items[1].Device};
  const ol_kernel_launch_size_args_t sizes = {1, {1, 1, 1}, {1, 1, 1}, 0};
  require(olxLaunchKernel(NULL, device, scale, &arguments, sizeof arguments, &sizes, &listener));
  require(olxMapExit(lease, NULL, items, 2, &listener));
}

void vectors_stop(void) {
  require(olxDestroyProgram(program, &listener));
  puts("vectors: finalise");
  require(olxGiveBackLease(lease, &listener));
  require(olShutDown());
}
