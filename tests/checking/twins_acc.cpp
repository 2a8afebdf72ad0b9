#include "twins.h"
#include <cmath>
#include <vector>

namespace {

constexpr int N = 100;

struct Shape {
  int count = N;
};

struct Field : Shape {
  double *values;
};

int unattached() {
  std::vector<double> storage(N, 4);
  Field field;
  field.values = storage.data();
#pragma acc data copyin(field)
#pragma acc parallel loop EITHER(present(field), copy(field.values[0 : N])) // unattached
  for (int i = 0; i < N; i++) field.values[i] = std::cbrt(2 * field.values[i]);
  return std::lround(storage[7]) == 2;
}

int stale() {
  std::vector<double> storage(N, 1);
  double *data = storage.data(), sum = 0;
#pragma acc data copyin(data[0 : N])
  {
    storage[9] = 2;
#pragma acc update device(data[0 : N]) if (EITHER(0, 1))
#pragma acc parallel loop present(data[0 : N]) reduction(+ : sum) // stale
    for (int i = 0; i < N; i++) sum += data[i];
  }
  return sum == N + 1;
}

} // namespace

int main(int argc, char **argv) {
  const scene scenes[] = {{"unattached", unattached}, {"stale", stale}};
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
