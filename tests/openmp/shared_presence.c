/* Under `requires unified_shared_memory`, mapped data is present without a copy, and `close` loses no result. */
#pragma omp requires unified_shared_memory
#include "check.h"

static int declared[4], linked[4];
#pragma omp declare target enter(declared)
#pragma omp declare target link(linked)

static void presence(void) {
  int row[8] = {0};
  CHECK(PRESENT(declared) && PRESENT(&declared[3]) && !PRESENT(linked) && !PRESENT(row));
#pragma omp target enter data map(to : row[0 : 4], linked)
#pragma omp target data map(row[0 : 2])
  CHECK(omp_get_mapped_ptr(&row[1], omp_get_default_device()) == &row[1]);
  CHECK(PRESENT(&row[3]) && !PRESENT(&row[4]) && PRESENT(linked));
#pragma omp target exit data map(from : row[0 : 4], linked)
  CHECK(!PRESENT(row) && !PRESENT(linked));
}

/* Nothing has a copy, so sections may overlap in any way. */
static void overlaps(void) {
  int row[8] = {0};
#pragma omp target data map(row[0 : 2])
#pragma omp target data map(row[4 : 2])
#pragma omp target data map(row[1 : 7])
  {
#pragma omp target
    row[7]++;
#pragma omp target map(close, tofrom : row)
    row[7]++;
#pragma omp target update from(row)
  }
  EQUAL(row[7], 2);
  CHECK(!PRESENT(row) && !PRESENT(&row[4]));
}

static void close_sections(void) {
  int row[4] = {0};
#pragma omp target data map(row)
#pragma omp target map(close, alloc : row)
  row[0] = 1;
  EQUAL(row[0], 1);

  struct {
    int *cells;
  } grid = {row};
#pragma omp target map(close, tofrom : grid.cells[0 : 4])
  grid.cells[1] = 2;
  EQUAL(row[1], 2);

#pragma omp target data map(grid)
#pragma omp target data map(close, tofrom : grid.cells[0 : 4])
#pragma omp target
  grid.cells[2] = 3;
  EQUAL(row[2], 3);

#pragma omp target map(close, tofrom : declared)
  declared[1] = 4;
  EQUAL(declared[1], 4);
}

int main(void) {
  presence();
  overlaps();
  close_sections();
  return finish();
}
