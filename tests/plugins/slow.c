/* A plugin with a slow callback, which says whether any was still running when it finished. */
#include <offload-plugin.h>
#include <stdio.h>
#include <unistd.h>

static _Atomic int running, calls;

static void begin(void *context, const offload_operation_t *operation, uint64_t *token) {
  if (operation->kind != OFFLOAD_OPERATION_LAUNCH) return;
  running++, calls++;
  usleep(50000);
  running--;
}

static void finish(void *context) { printf("slow: %d running, %s\n", running, calls ? "called" : "never called"); }

const offload_plugin_t offload_plugin = {.version = OFFLOAD_PLUGIN_VERSION, .finish = finish, .operation_begin = begin};
