/* `nowait`, `depend`, and constructs from several threads. */
#include "check.h"

static void chain(void) {
  long value = 1;
#pragma omp target enter data map(to : value) nowait depend(out : value)
  for (int step = 1; step <= 20; step++) {
#pragma omp target map(value) nowait depend(inout : value)
    value = value * 3 + step;
  }
#pragma omp target exit data map(from : value) nowait depend(inout : value)
#pragma omp taskwait
  long expected = 1;
  for (int step = 1; step <= 20; step++) expected = expected * 3 + step;
  EQUAL(value, expected);
}

static void threads(void) {
  static int shared[4096] = {[4095] = 3};
#pragma omp parallel num_threads(4)
  {
    int sum = 0;
    for (int round = 0; round < 500; round++) {
#pragma omp target map(to : shared) map(sum) device(round % 2)
      sum += shared[4095];
    }
    EQUAL(sum, 1500);
  }
  CHECK(!PRESENT(shared));
}

static void teams(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(2) nowait map(sum)
  for (int i = 1; i <= 1000; i++) sum += i;
#pragma omp taskwait
  EQUAL(sum, 500500);
}

int main(void) {
  chain();
  threads();
  teams();
  return finish();
}
