/* Struct members and attached pointers. */
#include "check.h"

struct inner {
  int count, *values;
};
struct outer {
  int before, first, gap, last;
  struct inner inner, *next;
};

static int *global_pointer;

static void members(void) {
  struct outer s = {1, 2, 3, 4};
#pragma omp target map(to : s.first) map(from : s.last)
  {
    s.last = 10 * s.first;
    s.first = 0;
  }
  EQUAL(s.first, 2), EQUAL(s.gap, 3), EQUAL(s.last, 20), CHECK(!PRESENT(&s.first));
}

static void attachment(void) {
  int values[4] = {1, 2, 3, 4};
  struct inner s = {4, values};
#pragma omp target enter data map(to : s, s.values[1 : 2])
  s.count = 2;
#pragma omp target update to(s)
#pragma omp target
  s.values[s.count++] = 30;
  EQUAL(values[2], 3);
#pragma omp target update from(s)
  CHECK(s.values == values), EQUAL(s.count, 3);
#pragma omp target exit data map(from : s, s.values[1 : 2])
  CHECK(s.values == values), EQUAL(values[2], 30), CHECK(!PRESENT(&s) && !PRESENT(values + 1));
}

static void reattachment(void) {
  int first[2] = {1}, second[2] = {2};
  struct inner s = {2, first};
#pragma omp target data map(to : s)
  for (int round = 0; round < 2; round++, s.values = second) {
#pragma omp target map(s.values[0 : 2])
    s.values[1] = s.values[0] + 10;
  }
  EQUAL(first[1], 11), EQUAL(second[1], 12);
}

static void chains(void) {
  int values[2] = {5, 6}, *rows[2] = {values, values + 1}, **matrix = rows;
  struct inner next = {2, values};
  struct outer s = {.next = &next};
#pragma omp target map(s, s.next[0 : 1], s.next->values[0 : 2])
  s.next->values[1] += s.next->count;
  EQUAL(values[1], 8), CHECK(s.next == &next && next.values == values);

#pragma omp target enter data map(to : matrix[0 : 2])
#pragma omp target enter data map(to : matrix[1][0 : 1])
#pragma omp target
  matrix[1][0] = 9;
  EQUAL(values[1], 8);
#pragma omp target exit data map(from : matrix[1][0 : 1])
#pragma omp target exit data map(from : matrix[0 : 2])
  EQUAL(values[1], 9), CHECK(rows[1] == values + 1);

  global_pointer = values;
#pragma omp target map(global_pointer[1 : 1])
  global_pointer[1]++;
  EQUAL(values[1], 10), CHECK(global_pointer == values);
}

int main(void) {
  members();
  attachment();
  reattachment();
  chains();
  return finish();
}
