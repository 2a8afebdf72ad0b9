/* Deferred constructs in a chain of dependences, with host tasks among them. */
#include "check.h"

enum { COUNT = 64, ROUNDS = 5 };

int main(void) {
  static int values[COUNT], seen;
#pragma omp target enter data map(to : values) nowait depend(out : values)
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp target teams distribute parallel for nowait depend(inout : values)
    for (int i = 0; i < COUNT; i++) values[i] = 2 * values[i] + 1;
  }
#pragma omp target update from(values) nowait depend(inout : values)
#pragma omp task depend(inout : values)
  seen = values[COUNT - 1], values[0] = 1000;
#pragma omp target update to(values) nowait depend(inout : values)
#pragma omp target nowait depend(inout : values)
  values[1] += values[0];
#pragma omp target exit data map(from : values) nowait depend(inout : values)
#pragma omp taskwait
  EQUAL(seen, 31), EQUAL(values[1], 1031), CHECK(!PRESENT(values));
  return finish();
}
