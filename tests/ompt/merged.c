/* ompx_merge_endpoints. */
#include "check.h"
#include <omp-tools.h>
#include <ompx-dialect.h>

static ompx_merge_endpoints_t merge;
/* For each callback, its kind's first letter and its endpoint. */
static char heard[100];
static void *block;
static size_t last_bytes;

static void on_data(int endpoint, ompt_data_t *task, ompt_data_t *target, ompt_id_t *id, int kind, void *from,
                    int from_device, void *to, int to_device, size_t bytes) {
  size_t length = strlen(heard);
  snprintf(heard + length, sizeof heard - length, "%c%d ", "?audf"[kind], endpoint);
  if (kind == ompt_target_data_alloc) block = to, EQUAL(to == NULL, endpoint == ompt_scope_begin);
  CHECK(block == (kind <= ompt_target_data_transfer_to_device ? to : from));
  if (kind != ompt_target_data_alloc) EQUAL(bytes, last_bytes);
  last_bytes = bytes;
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  merge = (ompx_merge_endpoints_t)lookup("ompx_merge_endpoints");
  ((ompt_set_callback_t)lookup("ompt_set_callback"))(ompt_callback_target_data_op_emi, (ompt_callback_t)on_data);
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, NULL, {0}};
  return &result;
}

static const char *region(void) {
  int value = 0;
  heard[0] = 0;
#pragma omp target map(value)
  value++;
  EQUAL(last_bytes, sizeof value);
  return heard;
}

int main(void) {
  const char *apart = "a1 a2 u1 u2 d1 d2 f1 f2 ";
  // The second has its block from the pool.
  EQUAL(strcmp(region(), apart), 0), EQUAL(strcmp(region(), apart), 0);
  merge(1);
  EQUAL(strcmp(region(), "a3 u1 u2 d1 d2 f3 "), 0);
  merge(0);
  EQUAL(strcmp(region(), apart), 0);
  return finish();
}
