/* A plugin that hears every construct and operation, and does nothing. The process fails if it heard none. */
#include <offload-plugin.h>
#include <stdlib.h>

static bool has_heard;

static void construct_begin(void *context, const offload_construct_t *construct, uint64_t *token) {}
static void construct_end(void *context, const offload_construct_t *construct, uint64_t token) { has_heard = true; }
static void operation_begin(void *context, const offload_operation_t *operation, uint64_t *token) {}
static void operation_end(void *context, const offload_operation_t *operation, uint64_t token, const char *error) {}

static void finish(void *context) {
  if (!has_heard) _Exit(1);
}

const offload_plugin_t offload_plugin = {
    .version = OFFLOAD_PLUGIN_VERSION,
    .finish = finish,
    .construct_begin = construct_begin,
    .construct_end = construct_end,
    .operation_begin = operation_begin,
    .operation_end = operation_end,
};
