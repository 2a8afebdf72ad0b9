/* Waste by OpenMP's routines and deferred constructs, and copies that only look like it. */
#include "directives.h"

static int source[N], result[N], state[N];

static void twice(const int *from) {
#pragma omp target is_device_ptr(from) map(alloc : result)
  for (int i = 0; i < N; i++) result[i] = 2 * from[i];
}

static void routines(int device) {
  int *kept = is_mended ? omp_target_alloc(sizeof source, device) : NULL;
  for (int round = 0; round < ROUNDS; round++) {
    int *copy = kept ? kept : omp_target_alloc(sizeof source, device); // finds : 3 repeated allocation
    source[0] = round;
    omp_target_memcpy(copy, source, sizeof source, 0, 0, device, HOST);
    twice(copy);
    if (!is_mended) {
      omp_target_memcpy(copy, source, sizeof source, 0, 0, device, HOST); // finds source: 4 duplicate transfer
      omp_target_free(copy, device);
    }
  }
  omp_target_free(kept, device);
}

/* Two sources take turns in one buffer, whose bytes then go on to another without any kernel. */
static void turns(int device) {
  static int sources[2][N] = {{1}, {2}};
  int *buffer = omp_target_alloc(sizeof source, device), *next = omp_target_alloc(sizeof source, device);
  for (int round = 0; round < ROUNDS; round++) {
    omp_target_memcpy(buffer, sources[round % 2], sizeof source, 0, 0, device, HOST);
    omp_target_memcpy(next, buffer, sizeof source, 0, 0, device, device);
  }
  omp_target_free(next, device);
  omp_target_free(buffer, device);
}

static void deferred(void) {
#pragma omp target enter data map(to : state) if (is_mended)
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp target map(state) nowait depend(inout : state) // finds state: 3 round trip, 3 repeated allocation
    for (int i = 0; i < N; i++) state[i]++;
  }
#pragma omp taskwait
#pragma omp target exit data map(from : state)
  EQUAL(state[5], ROUNDS);
}

int main(int argc, char **argv) {
  start(argv);
#pragma omp target data map(from : result)
  routines(omp_get_default_device());
  EQUAL(result[0], 2 * (ROUNDS - 1));
  turns(omp_get_default_device());
  deferred();
  return finish();
}
