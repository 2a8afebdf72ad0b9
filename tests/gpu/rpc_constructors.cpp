// An image's constructors and destructors print.
#include "rpc_client.h"

#pragma omp begin declare target
static void say(const char *text) {
  if (!omp_is_initial_device()) remote_puts(text);
}

struct Talker {
  Talker() noexcept { say("constructed"); }
  ~Talker() { say("destroyed"); }
} talker;
#pragma omp end declare target

int main() {
#pragma omp target
  say("kernel");
  return finish();
}
