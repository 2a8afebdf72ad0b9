/* A plugin that hears everything and does nothing. With -DTIMES it gets device times too. */
#include <offload-plugin.h>

static void construct(void *context, const offload_construct_t *construct, uint64_t *token) {}
static void operation(void *context, const offload_operation_t *operation, uint64_t *token) {}
#ifdef TIMES
static void complete(void *context, const offload_operation_t *done, uint64_t token, uint64_t start, uint64_t end) {}
#endif

const offload_plugin_t offload_plugin = {
    .version = OFFLOAD_PLUGIN_VERSION,
    .construct_begin = construct,
    .operation_begin = operation,
#ifdef TIMES
    .operation_complete = complete,
#endif
};
