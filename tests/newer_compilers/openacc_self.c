/* A true `self` clause runs a compute construct on the host, with the host's data. */
#include "check.h"

#define DIRECTIVE(...) _Pragma(#__VA_ARGS__)

/* Only the host's copy of `seen` shows a write at once. */
#define RUNS_ON_HOST(expected, ...)                                                                                    \
  do {                                                                                                                 \
    int seen[16] = {0};                                                                                                \
    DIRECTIVE(acc data copyout(seen)) {                                                                                \
      DIRECTIVE(acc __VA_ARGS__ present(seen))                                                                         \
      for (int i = 0; i < 16; i++) seen[i] = 1 + acc_on_device(acc_device_host);                                       \
      DIRECTIVE(acc wait)                                                                                              \
      EQUAL(seen[15], (expected) ? 2 : 0);                                                                             \
    }                                                                                                                  \
  } while (0)

#define FOR_EACH_CLAUSE(...)                                                                                           \
  RUNS_ON_HOST(1, __VA_ARGS__ self);                                                                                   \
  RUNS_ON_HOST(is_self, __VA_ARGS__ self(is_self));                                                                    \
  RUNS_ON_HOST(is_self, __VA_ARGS__ self(is_self) async(1));                                                           \
  RUNS_ON_HOST(is_self || !is_if, __VA_ARGS__ self(is_self) if (is_if))

static void maps_nothing_and_waits_for_the_device(void) {
  int absent[16] = {0}, result[16] = {0};
#pragma acc parallel loop copyout(result) async(2)
  for (int i = 0; i < 16; i++) result[i] = 5;
#pragma acc serial self present(absent) create(result) wait(2)
  absent[0] = result[15];
  EQUAL(absent[0], 5);
}

int main(void) {
  for (int is_self = 0; is_self < 2; is_self++) {
    for (int is_if = 0; is_if < 2; is_if++) {
      FOR_EACH_CLAUSE(parallel);
      FOR_EACH_CLAUSE(parallel loop);
      FOR_EACH_CLAUSE(serial);
      FOR_EACH_CLAUSE(serial loop);
      FOR_EACH_CLAUSE(kernels);
      FOR_EACH_CLAUSE(kernels loop);
    }
  }
  maps_nothing_and_waits_for_the_device();
  return finish();
}
