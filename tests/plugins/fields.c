/* A plugin that takes no times, and prints what each operation's begin has. An end must have the same. */
#include <offload-plugin.h>
#include <stdio.h>
#include <string.h>

static _Thread_local offload_operation_t begun;

static const char *text(const char *string) { return string ? string : "-"; }

static void begin(void *context, const offload_operation_t *it, uint64_t *token) {
  if (it->id <= begun.id || *token != 0) printf("fields: WRONG id or token\n");
  memcpy(&begun, it, sizeof begun);
  *token = ~it->id;
  printf("fields: %u %u %d %s %s %s %zu, given %d%d%d%d\n", it->kind, it->mode, it->async_value, it->location->text,
         text(it->name), text(it->declared_at), it->bytes, it->construct_id != 0, it->queue != 0, it->host_address != 0,
         it->device_address != 0);
}

static void end(void *context, const offload_operation_t *it, uint64_t token, const char *error) {
  if (it->kind & (OFFLOAD_OPERATION_ALLOCATE | OFFLOAD_OPERATION_LOAD)) {
    if (begun.device_address != 0 || it->device_address == 0) printf("fields: WRONG address\n");
    begun.device_address = it->device_address;
  }
  // The structure has no padding.
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  if (token != ~it->id || memcmp(it, &begun, sizeof begun) != 0) printf("fields: WRONG end of %u\n", it->kind);
}

const offload_plugin_t offload_plugin = {
    .version = OFFLOAD_PLUGIN_VERSION, .operation_begin = begin, .operation_end = end};
