/* Variables of the image: their first values, updates, and those that are linked to mapped memory. */
#include "check.h"

#pragma omp begin declare target
int table[4] = {1, 2, 3, 4};
double scale = 1.5;
int *cursor;
#pragma omp end declare target

int linked[8];
#pragma omp declare target link(linked)

static int weighted_sum(void) {
  int sum = 0;
#pragma omp target map(sum)
  sum = (int)(scale * (table[0] + table[1] + table[2] + table[3]));
  return sum;
}

int main(void) {
  table[0] = 11, scale = 2;
  EQUAL(weighted_sum(), 15);
#pragma omp target update to(table[0 : 1], scale)
  EQUAL(weighted_sum(), 40);

#pragma omp target
  table[3] = 44;
  EQUAL(table[3], 4);
#pragma omp target update from(table[3 : 1])
  EQUAL(table[3], 44), CHECK(PRESENT(table));

  linked[5] = 50;
  CHECK(!PRESENT(linked));
#pragma omp target map(linked)
  linked[6] = linked[5] + table[1];
  EQUAL(linked[6], 52);

  int pointee[2] = {7, 8};
  cursor = pointee;
#pragma omp target map(cursor[0 : 2])
  cursor[1] += cursor[0];
  EQUAL(pointee[1], 15), CHECK(cursor == pointee);
  return finish();
}
