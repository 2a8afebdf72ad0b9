/* `declare target` variables: each device has its own copy. */
#include "check.h"

int counter = 5, table[100], *cursor;
#pragma omp declare target enter(counter, cursor)
#pragma omp declare target link(table)

static int bump(void) { return ++counter + table[7]; }
#pragma omp declare target enter(bump)

int main(void) {
  int result = 0, values[2] = {1, 2};
  CHECK(PRESENT(&counter) && !PRESENT(table));
  counter = 100;
  for (int device = 0; device < 2; device++) {
    table[7] = 10 * device;
#pragma omp target device(device) map(to : table) map(from : result)
    result = bump();
    EQUAL(result, 6 + 10 * device);
  }
#pragma omp target update to(counter) device(1)
#pragma omp target exit data map(delete : counter)
#pragma omp target update from(counter)
  EQUAL(counter, 6), CHECK(PRESENT(&counter));
#pragma omp target update from(counter) device(1)
  EQUAL(counter, 100);

  cursor = values;
#pragma omp target data map(cursor[0 : 2])
  {
#pragma omp target
    cursor[1] = 20;
    EQUAL(values[1], 2);
  }
  EQUAL(values[1], 20), CHECK(cursor == values);
  return finish();
}
