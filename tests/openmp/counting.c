/* A counter moves once for each construct, however its items overlap and however many they are. */
#include "check.h"

typedef struct {
  short unmapped, source, result;
} cell;
#pragma omp declare mapper(cell c) map(to : c.source) map(from : c.result)

typedef struct {
  long *value;
} box;
#pragma omp declare mapper(box b) map(b, b.value[0 : 1])

static void member_mappers(void) {
  cell cells[5], one = {-1, 4, -1};
  for (int i = 0; i < 5; i++) cells[i] = (cell){-1, (short)i, -1};
#pragma omp target map(cells, one)
  {
    for (int i = 0; i < 5; i++) cells[i].result = (short)(cells[i].source + one.source);
    one.result = 1;
  }
  for (int i = 0; i < 5; i++) EQUAL(cells[i].result, i + 4), CHECK(!PRESENT(&cells[i].source));
  EQUAL(one.result, 1), CHECK(!PRESENT(&one.source));
}

/* More parts than clang's 16-bit member index can count. */
static void long_array(void) {
  enum { LENGTH = 100000 };
  static long values[LENGTH];
  static box boxes[LENGTH];
  for (int i = 0; i < LENGTH; i++) boxes[i].value = &values[LENGTH - 1 - i];
#pragma omp target map(boxes)
  for (int i = 0; i < LENGTH; i++) *boxes[i].value = i;
  int wrong = 0;
  for (int i = 0; i < LENGTH; i++) wrong += *boxes[i].value != i || PRESENT(&values[i]) || PRESENT(&boxes[i]);
  EQUAL(wrong, 0);
}

static void modifiers_reach_the_parts(void) {
  long value = 1, seen = 0;
  box b = {&value};
#pragma omp target enter data map(to : b)
#pragma omp target enter data map(to : b)
  value = 2;
#pragma omp target map(always, to : b) map(from : seen)
  seen = *b.value;
  EQUAL(seen, 2);
#pragma omp target exit data map(delete : b)
  CHECK(!PRESENT(&b) && !PRESENT(&value));
}

static void aliases(void) {
  int a[8] = {1, 2, 3, 4, 5, 6, 7, 8}, *same = a, *later = a + 2;
#pragma omp target map(from : same[0 : 4]) map(to : a[0 : 4])
  same[0] = a[3];
  EQUAL(a[0], 4), CHECK(!PRESENT(a));
#pragma omp target map(same[0 : 4], later[0 : 6])
  {
    later[0] = 30;
    later[5] = same[2];
  }
  EQUAL(a[7], 30), CHECK(!PRESENT(a) && !PRESENT(a + 7));
}

static void releasing_a_struct_releases_its_members(void) {
  struct {
    int before, first, last, after;
  } s;
#pragma omp target enter data map(alloc : s.first, s.last)
#pragma omp target exit data map(release : s)
  CHECK(!PRESENT(&s.first));
}

static void alignment(void) {
  _Alignas(256) char aligned[256];
  _Alignas(64) char small[8];
  uintptr_t addresses[2];
#pragma omp target map(alloc : aligned, small[3 : 2]) map(from : addresses)
  {
    addresses[0] = (uintptr_t)aligned;
    addresses[1] = (uintptr_t)small;
  }
  EQUAL(addresses[0] % 256, 0), EQUAL(addresses[1] % 64, 0);
}

int main(void) {
  member_mappers();
  long_array();
  modifiers_reach_the_parts();
  aliases();
  releasing_a_struct_releases_its_members();
  alignment();
  return finish();
}
