/* Sixteen threads make their first call at once, and the tool calls the runtime from its callbacks. */
#include "check.h"
#include <omp-tools.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 16 };

static atomic_int initializations, loads, is_ready, too_early;
static _Thread_local int is_nested;

static void use_device(int device) {
  int value[2] = {1}, was_nested = is_nested++;
  if (!was_nested) {
    omp_target_free(omp_target_alloc(8, device), device);
#pragma omp target data map(value) device(device)
    CHECK(omp_target_is_present(value, device));
  }
  is_nested--;
}

static void on_initialize(int device, const char *type, ompt_device_t *handle, ompt_function_lookup_t lookup,
                          const char *text) {
  initializations++;
  use_device(device);
  usleep(2000);
  is_ready = 1;
}

static void on_load(int device, const char *path, int64_t offset, void *in_file, size_t bytes, void *host,
                    void *on_device, uint64_t id) {
  loads++;
  use_device(device);
}

static void on_data(ompt_id_t region, ompt_id_t id, ompt_target_data_op_t kind, void *from, int from_device, void *to,
                    int to_device, size_t bytes, const void *code) {
  too_early += !is_nested && !is_ready;
  use_device(0);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_device_initialize, (ompt_callback_t)on_initialize);
  set(ompt_callback_device_load, (ompt_callback_t)on_load);
  set(ompt_callback_target_data_op, (ompt_callback_t)on_data);
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, NULL, {0}};
  return &result;
}

static pthread_barrier_t start;

static void *first_call(void *unused) {
  int value = 1;
  pthread_barrier_wait(&start);
#pragma omp target map(value) device(0)
  value++;
  EQUAL(value, 2);
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, first_call, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  EQUAL(initializations, 1), EQUAL(loads, 1), EQUAL(too_early, 0);
  return finish();
}
