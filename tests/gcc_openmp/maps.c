/* Data constructs and routines, as far as gcc 12 has them. */
#include "check.h"

static void counts(void) {
  int a[4] = {1, 2, 3, 4}, seen = 0;
#pragma omp target enter data map(to : a)
#pragma omp target data map(a)
  {
    a[0] = 5;
#pragma omp target map(from : seen)
    seen = a[0]++;
    EQUAL(seen, 1);
#pragma omp target map(always, to : a[0 : 1]) map(from : seen)
    seen = a[0]++;
    EQUAL(seen, 5);
  }
  EQUAL(a[0], 5), CHECK(PRESENT(a));
#pragma omp target update from(a[0 : 1])
  EQUAL(a[0], 6);
#pragma omp target enter data map(alloc : a)
#pragma omp target exit data map(delete : a)
  CHECK(!PRESENT(a));
}

static void sections(void) {
  int a[100] = {0}, *p = a, *q = a + 42;
#pragma omp target data map(p[40 : 10])
  {
    /* An implicit map takes only the part that is present. A pointer is found by its section's base too. */
#pragma omp target
    a[40] = 1;
#pragma omp target
    p[41] = 2, *q = 3;
    EQUAL(a[40] + a[41] + a[42], 0);
  }
  EQUAL(100 * a[40] + 10 * a[41] + a[42], 123);
}

static void members(void) {
  int values[3] = {1, 2, 3};
  struct {
    int first, unmapped[50], count, *values;
  } s = {.first = 7, .count = 2, .values = values};
#pragma omp target map(s.count, s.values, s.values[1 : 2])
  s.values[2] += s.count++;
  EQUAL(values[2], 5), EQUAL(s.count, 3), CHECK(s.values == values && !PRESENT(&s.count));

#pragma omp target enter data map(to : s)
#pragma omp target enter data map(to : s.values[0 : 3])
#pragma omp target
  s.values[0] = s.first++;
  EQUAL(values[0], 1);
#pragma omp target exit data map(from : s.values[0 : 3])
#pragma omp target exit data map(from : s)
  EQUAL(values[0], 7), EQUAL(s.first, 8), CHECK(s.values == values);
}

static void private_copies(void) {
  _Alignas(128) double a[20] = {1.5};
  double scalar = 2.5, sum = 0;
  uintptr_t address = 1;
#pragma omp target firstprivate(a) map(from : sum, address)
  sum = a[0]++ + scalar++, address = (uintptr_t)a;
  CHECK(sum == 4 && a[0] == 1.5 && scalar == 2.5), EQUAL(address % 128, 0);
}

static void device_addresses(void) {
  int a[4] = {1, 2, 3, 4}, *p = a, absent = 0, *q = &absent, copy[4] = {0}, device = omp_get_default_device();
#pragma omp target data map(to : a) use_device_ptr(p, q)
  {
    CHECK(p != a && q == &absent);
#pragma omp target is_device_ptr(p)
    p[3] = 9;
    EQUAL(omp_target_memcpy(copy, p, sizeof a, 0, 0, HOST, device), 0);
  }
  EQUAL(copy[3], 9), EQUAL(a[3], 4);

  int *memory = omp_target_alloc(sizeof a, device);
  EQUAL(omp_target_associate_ptr(a, memory, sizeof a, 0, device), 0);
#pragma omp target update to(a)
#pragma omp target is_device_ptr(memory)
  memory[0] += 10;
#pragma omp target update from(a)
  EQUAL(a[0], 11), EQUAL(omp_target_disassociate_ptr(a, device), 0);
  omp_target_free(memory, device);
}

/* Each end belongs to its own start, whichever device that had. */
static void nested_regions(int no) {
  int a = 0, b = 0, on_host = 0;
#pragma omp target data map(a) device(1)
  {
#pragma omp target data map(b) if (no)
    {
#pragma omp target map(to : on_host) if (no)
      on_host = omp_is_initial_device();
      CHECK(on_host && !PRESENT(&b));
    }
    CHECK(omp_target_is_present(&a, 1) && !PRESENT(&a));
  }
  CHECK(!omp_target_is_present(&a, 1));
}

static void end_pointers(void) {
  struct {
    int first[8], next[8];
  } both = {{0}, {0}};
  int *begin = both.first, *end = both.next;
  long length = 0;
#pragma omp target map(begin[0 : 8]) map(from : length)
  length = end - begin;
  EQUAL(length, 8);
#pragma omp target data map(begin[0 : 8])
  {
#pragma omp target map(from : length)
    length = end - begin;
    EQUAL(length, 8);
    /* On its own, it is taken to point at what follows. */
#pragma omp target map(from : length)
    length = (long)end;
    EQUAL(length, both.next);
  }
  /* So is one that follows a scalar. */
#pragma omp target map(begin[7 : 1]) map(from : length)
  length = (long)end;
  EQUAL(length, both.next);
}

int main(int count, char **arguments) {
  (void)arguments;
  counts(), sections(), end_pointers(), members(), private_copies(), device_addresses(), nested_regions(count > 9);
  return finish();
}
