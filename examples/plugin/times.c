/* A plugin that prints how long the device took for each kernel and copy, in any language.
 *
 *   cc -shared -fPIC -I"$(offload libdir)/include" times.c -o times.so
 *   offload run --tool times.so -- PROGRAM
 */
#include <offload-plugin.h>
#include <stdio.h>

static const char *language_of(const offload_device_t *device) {
  if (device->language == OFFLOAD_LANGUAGE_OPENMP) return "OpenMP";
  return device->language == OFFLOAD_LANGUAGE_OPENACC ? "OpenACC" : "ol";
}

static bool start(offload_setup_t *setup) {
  setup->operations = OFFLOAD_OPERATION_LAUNCH | OFFLOAD_OPERATION_UPLOAD | OFFLOAD_OPERATION_DOWNLOAD;
  return true;
}

static void initialize(void *context, const offload_device_t *device) {
  fprintf(stderr, "%s starts on %s %u\n", language_of(device), device->kind, device->index);
}

static void complete(void *context, const offload_operation_t *done, uint64_t token, uint64_t start_ns,
                     uint64_t end_ns) {
  const char *language = language_of(done->device), *name = done->name ? done->name : "unnamed data";
  double microseconds = (double)(end_ns - start_ns) / 1000;
  if (done->kind == OFFLOAD_OPERATION_LAUNCH)
    fprintf(stderr, "%s: %s ran %s in %.1f us\n", done->location->text, language, name, microseconds);
  else
    fprintf(stderr, "%s: %s %s %s, %zu bytes, in %.1f us\n", done->location->text, language,
            done->kind == OFFLOAD_OPERATION_UPLOAD ? "uploaded" : "downloaded", name, done->bytes, microseconds);
}

const offload_plugin_t offload_plugin = {
    .version = OFFLOAD_PLUGIN_VERSION,
    .start = start,
    .device_initialize = initialize,
    .operation_complete = complete,
};
