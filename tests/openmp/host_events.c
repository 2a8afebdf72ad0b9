/* Its own OMPT tool counts the host runtime's events for a kernel's league, parallel region and loops. With LATE set,
 * the tool asks for them only after a first kernel has run. */
#include "check.h"
#include <omp-tools.h>

static ompt_set_callback_t set_callback;
static int leagues, regions, loops, distributions, foreign_addresses;

static void parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region, unsigned threads,
                           int flags, const void *code) {
  __atomic_fetch_add(flags & ompt_parallel_league ? &leagues : &regions, 1, __ATOMIC_RELAXED);
}

static void work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                 uint64_t count, const void *code) {
  Dl_info object;
  if (endpoint != ompt_scope_begin) return;
  __atomic_fetch_add(kind == ompt_work_distribute ? &distributions : &loops, 1, __ATOMIC_RELAXED);
  if (dladdr(code, &object) && strstr(object.dli_fname, "libomptarget"))
    __atomic_fetch_add(&foreign_addresses, 1, __ATOMIC_RELAXED);
}

static void listen(void) {
  set_callback(ompt_callback_parallel_begin, (ompt_callback_t)parallel_begin);
  set_callback(ompt_callback_work, (ompt_callback_t)work);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  if (!getenv("LATE")) listen();
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}

static void kernel(void) {
  int values[8] = {0};
#pragma omp target teams distribute parallel for map(values)
  for (int i = 0; i < 8; i++) values[i] = i;
  EQUAL(values[7], 7);
}

int main(void) {
  if (getenv("LATE")) kernel(), listen();
  kernel();
  EQUAL(leagues, 1), EQUAL(distributions, 1), CHECK(regions > 0), CHECK(loops > 0);
  if (!getenv("LATE")) EQUAL(foreign_addresses, 0);
  printf("%d regions, %d loops\n", regions, loops);
  return finish();
}
