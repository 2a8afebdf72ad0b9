/* Pointers without a data clause are translated, and numbers with the same value are not. */
#include "check.h"

enum { N = 32 };

static int field[N];

static void number_or_pointer(void) {
  int *pointer = field + 1;
  uintptr_t number = (uintptr_t)pointer, seen[8];
#pragma acc data copy(field)
#pragma acc serial copyout(seen) // either
  *pointer = 1, seen[0] = number;
  EQUAL(seen[0], number), EQUAL(field[1], 1);
}

static void ends(int *begin, int *end) {
  int count[N];
#pragma acc serial copyout(count)
  count[0] = (int)(end - begin);
#pragma acc serial
  end[-1] = 5;
  EQUAL(count[0], N);
}

static void by_pointer(int *data, int *unused) {
#pragma acc serial present(data, unused)
  data[0] = unused ? 0 : 1;
#pragma acc data present(data)
#pragma acc serial
  data[1] = 2;
}

static void changed(int *cursor, int *other) {
  int *start = cursor;
#pragma acc kernels
  cursor += 3;
  CHECK(cursor == start + 3);
#pragma acc serial copy(cursor)
  cursor = other + 1;
  CHECK(cursor == other + 1);
#pragma acc serial copy(cursor)
  cursor = &field[2];
  CHECK(cursor == field + 2);
}

static void before_its_section(void) {
  int *data = calloc(N, sizeof *data);
#pragma acc data copy(data[4 : 8])
#pragma acc serial
  data[5] = 1;
  EQUAL(data[5], 1);
  free(data);
}

static void wrapped(void) {
  struct {
    int *to;
  } iterator = {field + 3};
#pragma acc data copy(field)
#pragma acc serial
  *iterator.to = 3;
  EQUAL(field[3], 3);
}

static void changed_later(void) {
  int *cursor = field;
#pragma acc data copy(field)
  {
#pragma acc serial copy(cursor) async // later
    cursor++;
#pragma acc wait
  }
  CHECK(cursor == field);
}

/* The upload is on another queue, which the kernel must wait for. */
static void arriving(void) {
  enum { LARGE = 1 << 22 };
  int *large = calloc(LARGE, sizeof *large), last[N];
  large[LARGE - 1] = 6;
#pragma acc enter data copyin(large[0 : LARGE]) async(1)
#pragma acc serial copyout(last)
  last[0] = large[LARGE - 1];
#pragma acc exit data delete(large[0 : LARGE])
#pragma acc wait
  EQUAL(last[0], 6);
  free(large);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    (strcmp(argv[1], "either") == 0 ? number_or_pointer : changed_later)();
    return finish();
  }
  number_or_pointer();
  int *data = calloc(N, sizeof *data);
#pragma acc data copy(data[0 : N], field)
  {
    ends(data, data + N);
    by_pointer(data, NULL);
    changed(data, field);
    EQUAL(data[0] + data[1] + data[N - 1], 0);
  }
  EQUAL(data[0], 1), EQUAL(data[1], 2), EQUAL(data[N - 1], 5);
  free(data);
  arriving();
  before_its_section();
  wrapped();
  return finish();
}
