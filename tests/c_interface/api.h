/* What the programs for the core's C interface share. The interface's own header comes first. */
#pragma once
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"

static inline ol_errc_t code_of(ol_result_t result) {
  if (result) CHECK(result->Details && *result->Details);
  return result ? result->Code : OL_ERRC_SUCCESS;
}

#define OK(call) check_equal(code_of(call), OL_ERRC_SUCCESS, #call, __LINE__)
#define FAILS(call, code) check_equal(code_of(call), OL_ERRC_##code, #call, __LINE__)

typedef struct {
  ol_device_type_t type;
  int to_skip;
  ol_device_handle_t found;
} device_search;

static inline bool look_at_device(ol_device_handle_t device, void *data) {
  device_search *search = data;
  ol_device_type_t type;
  if (olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, sizeof type, &type) != OL_SUCCESS) return false;
  if (type == search->type && search->to_skip-- == 0) search->found = device;
  return !search->found;
}

/* `type` is "host", "cpu" or "gpu". */
static inline ol_device_handle_t find_device(const char *type, int number) {
  device_search search = {*type == 'h'   ? OL_DEVICE_TYPE_HOST
                          : *type == 'c' ? OL_DEVICE_TYPE_CPU
                                         : OL_DEVICE_TYPE_GPU,
                          number, NULL};
  OK(olIterateDevices(look_at_device, &search));
  return search.found;
}

/* The bytes of the file that TEST_IMAGE names: the conformance suite's kernels, built for the device. */
static char image[1 << 20];

static inline size_t read_image(void) {
  FILE *file = fopen(getenv("TEST_IMAGE"), "rb");
  size_t size = fread(image, 1, sizeof image, file);
  fclose(file);
  return size;
}

static const ol_kernel_launch_size_args_t ONE_THREAD = {1, {1, 1, 1}, {1, 1, 1}, 0};
