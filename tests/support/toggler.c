/* A plugin that pauses and resumes the recording at random, in the middle of any thread's work. */
#include <offload-plugin.h>

int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);

static void toggle(void *context, const offload_operation_t *operation, uint64_t *token) {
  static uint64_t count;
  uint64_t random = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) * 0x9e3779b97f4a7c15;
  random = (random ^ random >> 31) * 0xbf58476d1ce4e5b9 >> 61;
  if (random == 0) roctxProfilerPause(0);
  if (random == 1) roctxProfilerResume(0);
}

const offload_plugin_t offload_plugin = {.version = OFFLOAD_PLUGIN_VERSION, .operation_begin = toggle};
