/* Which tasks a region's callbacks name, and silence after ompt_finalize_tool. */
#include "check.h"
#include <omp-tools.h>

static ompt_finalize_tool_t finalize_tool;
static uint64_t last_id, generator, newest, regions, device_ends, tool_ends;
static int newest_flags;
static uint64_t seen_task, seen_target_task;

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *team, ompt_data_t *task, unsigned size,
                             unsigned index, int flags) {
  if (endpoint == ompt_scope_begin) task->value = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
}

static void on_task(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task, int flags, int dependences,
                    const void *code) {
  generator = parent->value;
  newest = task->value = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
  newest_flags = flags;
}

static void on_region(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task,
                      ompt_data_t *target_task, ompt_data_t *target, const void *code) {
  regions++;
  seen_task = task->value;
  seen_target_task = target_task->value;
}

static void on_device_end(int device) { EQUAL(tool_ends, 0), device_ends++; }
static void finalize(ompt_data_t *data) { tool_ends++; }

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
  set(ompt_callback_task_create, (ompt_callback_t)on_task);
  set(ompt_callback_target_emi, (ompt_callback_t)on_region);
  set(ompt_callback_device_finalize, (ompt_callback_t)on_device_end);
  finalize_tool = (ompt_finalize_tool_t)lookup("ompt_finalize_tool");
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}

static void check_target_task(void) {
#pragma omp taskwait
  EQUAL(newest_flags & (ompt_task_target | ompt_task_explicit), ompt_task_target);
  CHECK(generator != 0), EQUAL(seen_task, generator), EQUAL(seen_target_task, newest);
}

int main(void) {
  int x = 0;
#pragma omp target map(x) nowait
  x++;
  check_target_task();
#pragma omp task shared(x)
  {
    uint64_t self = newest;
    EQUAL(newest_flags & (ompt_task_target | ompt_task_explicit), ompt_task_explicit);
#pragma omp target enter data map(to : x) nowait
    check_target_task();
    EQUAL(generator, self);
#pragma omp target exit data map(delete : x)
    EQUAL(seen_task, self), EQUAL(seen_target_task, 0);
  }
#pragma omp taskwait

  finalize_tool();
  EQUAL(device_ends, 1), EQUAL(tool_ends, 1);
#pragma omp target map(x) device(1)
  x++;
  EQUAL(x, 2), EQUAL(regions, 6), EQUAL(device_ends, 1);
  return finish();
}
