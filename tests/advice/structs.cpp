/* Each kind of waste, with structs whose pointers are attached. */
#include "directives.h"
#include <numeric>
#include <thread>
#include <vector>

struct Field {
  int *values;
  int scale;
};

static void duplicate(Field field, int *sums) {
  ENTER(TO(field, sums [0:N]))
  if (is_mended) {
    ENTER(TO(field.values [0:N]))
  }
  for (int round = 0; round < ROUNDS; round++) {
    ENTER(TO(field.values [0:N])) // finds field: 3 duplicate transfer, 3 repeated allocation
    KERNEL(TO(field, sums [0:N]))
    for (int i = 0; i < N; i++) sums[i] += field.scale * field.values[i];
    EXIT(RELEASE(field.values [0:N]))
  }
  if (is_mended) {
    EXIT(RELEASE(field.values [0:N]))
  }
  EXIT(FROM(sums [0:N]) RELEASE(field))
  EQUAL(sums[5], ROUNDS * 2 * 5);
}

static void round_trip(Field other) {
  ENTER(TO(other))
  ENTER(TO(other.values [0:N]))
  for (int round = 0; round < ROUNDS; round++) {
    KERNEL(TO(other))
    for (int i = 0; i < N; i++) other.values[i] += other.scale;
    if (!is_mended) {
      DOWNLOAD(other.values [0:N])
      UPLOAD(other.values [0:N]) // finds other: 4 round trip
    }
  }
  EXIT(FROM(other.values [0:N])) // finds other: 1 duplicate transfer
  EXIT(RELEASE(other))
  EQUAL(other.values[5], ROUNDS * 3);
}

static void never_used(Field spare) {
  for (int round = 0; round < ROUNDS && !is_mended; round++) {
    ENTER(TO(spare))
    ENTER(TO(spare.values [0:N])) // finds spare: 4 unused allocation, 4 unused transfer
    EXIT(RELEASE(spare.values [0:N]))
    EXIT(RELEASE(spare))
  }
}

static void work() {
  std::vector<int> values(N), sums(N), state(N), spare(N);
  std::iota(values.begin(), values.end(), 0);
  duplicate({values.data(), 2}, sums.data());
  round_trip({state.data(), 3});
  meet();
  never_used({spare.data(), 1});
}

int main(int argc, char **argv) {
  start(argv);
  std::vector<std::thread> workers;
  workers.reserve(threads);
  for (int index = 0; index < threads; index++) workers.emplace_back(work);
  for (auto &worker : workers) worker.join();
  return finish();
}
