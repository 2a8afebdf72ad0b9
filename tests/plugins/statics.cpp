// A plugin whose static object must outlast its last callback, and which uses the runtime from its callbacks.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <offload-plugin.h>

namespace {
struct Counter {
  int launches = 0;
  bool is_alive = true;
  ~Counter() { is_alive = false, std::printf("statics: destroyed after %d launches\n", launches); }
} counter;

void use_openacc() {
  auto allocate = reinterpret_cast<void *(*)(size_t)>(dlsym(RTLD_DEFAULT, "acc_malloc"));
  reinterpret_cast<void (*)(void *)>(dlsym(RTLD_DEFAULT, "acc_free"))(allocate(64));
}

bool start(offload_setup_t *setup) {
  setup->operations = OFFLOAD_OPERATION_LAUNCH;
  use_openacc();
  return true;
}

void initialize(void *, const offload_device_t *) { use_openacc(); }

void launch(void *, const offload_operation_t *, uint64_t *) { counter.launches++, use_openacc(); }

void finish(void *) { std::printf("statics: finish, %s\n", counter.is_alive ? "alive" : "dead"); }
} // namespace

const offload_plugin_t offload_plugin = {
    .version = OFFLOAD_PLUGIN_VERSION,
    .start = start,
    .finish = finish,
    .device_initialize = initialize,
    .operation_begin = launch,
};
