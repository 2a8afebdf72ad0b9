/* An update or an exit of a section that is mapped only in part is skipped. */
#include "check.h"

int main(int argc, char **argv) {
  int row[8] = {1}, other[2] = {1};
#pragma omp target enter data map(to : row[0 : 4], other)
#pragma omp target map(alloc : row[0 : 4])
  row[0] = other[0] = 2;
  for (int again = 0; again < 3; again++) {
#pragma omp target update from(row, other) // update
  }
  EQUAL(row[0], 1), EQUAL(other[0], 2);
  if (strcmp(argv[argc - 1], "present") == 0) {
#pragma omp target update from(present : row) // present
  }
#pragma omp target exit data map(from : row[2 : 4], other) // exit
  CHECK(PRESENT(row) && !PRESENT(other));
#pragma omp target exit data map(from : row[0 : 4])
  EQUAL(row[0], 2);

#pragma omp target data map(from : row) // region
  {
#pragma omp target exit data map(delete : row)
#pragma omp target enter data map(to : row[2 : 2])
    row[2] = 3;
  }
  EQUAL(row[2], 3);
  CHECK(PRESENT(&row[2]));
  return finish();
}
