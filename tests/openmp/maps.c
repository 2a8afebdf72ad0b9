/* Map types and modifiers, reference counts, and the ways that data reaches a kernel. */
#include "check.h"

static void map_types(void) {
  int in = 1, out = 2, both = 3, scratch = 4;
#pragma omp target map(to : in) map(from : out) map(tofrom : both) map(alloc : scratch)
  {
    scratch = 10;
    out = in + scratch;
    both *= 2;
    in = 0;
  }
  EQUAL(in, 1), EQUAL(out, 11), EQUAL(both, 6), EQUAL(scratch, 4);
  CHECK(!PRESENT(&both));
}

static void counts(void) {
  int a[4] = {1}, seen = 0;
#pragma omp target enter data map(to : a)
  a[0] = 2;
#pragma omp target enter data map(to : a)
#pragma omp target map(from : seen)
  seen = a[0]++;
  EQUAL(seen, 1);
  a[0] = 5;
#pragma omp target map(always, to : a) map(from : seen)
  seen = a[0]++;
  EQUAL(seen, 5);
#pragma omp target exit data map(from : a)
  EQUAL(a[0], 5);
#pragma omp target data map(always, from : a)
  {
  }
  EQUAL(a[0], 6);
#pragma omp target exit data map(release : a)
  CHECK(!PRESENT(a));

  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(alloc : a)
  }
  int *pointer = a;
#pragma omp target exit data map(delete : pointer[0 : 0])
  CHECK(!PRESENT(a));
}

static void holds(void) {
  int a = 0;
#pragma omp target data map(ompx_hold, tofrom : a)
  {
#pragma omp target exit data map(delete : a)
    CHECK(PRESENT(&a));
#pragma omp target map(present, alloc : a)
    a = 7;
  }
  EQUAL(a, 7), CHECK(!PRESENT(&a));
}

static void sections(void) {
  int a[10] = {0}, *inside = a + 4, *elsewhere = &checks;
  uintptr_t kept = 0;
#pragma omp target data map(a[3 : 4])
  {
    CHECK(!PRESENT(a + 2) && PRESENT(a + 3) && PRESENT(a + 6) && !PRESENT(a + 7));
#pragma omp target map(from : kept)
    {
      a[3] = 1;
      *inside = 2;
      kept = (uintptr_t)elsewhere;
    }
    EQUAL(a[4], 0);
#pragma omp target update from(a[4 : 1])
    EQUAL(a[3], 0), EQUAL(a[4], 2);
#pragma omp target update from(a[8 : 2])
  }
  EQUAL(a[3], 1), CHECK(kept == (uintptr_t)elsewhere);
}

static void device_addresses(void) {
  int a[4] = {1, 2, 3, 4}, *pointer = a, *host = a, sum = 0;
#pragma omp target data map(to : a)
  {
    void *mapped = omp_get_mapped_ptr(a, omp_get_default_device());
    a[1] = 0;
#pragma omp target data use_device_ptr(pointer)
    {
      CHECK(pointer == mapped && pointer != host);
#pragma omp target is_device_ptr(pointer) map(sum)
      sum += pointer[1];
    }
#pragma omp target data use_device_addr(a)
    {
      CHECK(a == mapped);
#pragma omp target has_device_addr(a) map(sum)
      sum += a[2];
    }
  }
  EQUAL(sum, 5), CHECK(!PRESENT(a));
}

static void privates(void) {
  double factor = 1.5, result = 0;
  int small[3] = {1, 2, 3}, large[5000] = {[4999] = 4};
#pragma omp target firstprivate(factor, small, large) map(from : result)
  {
    result = factor * (small[2] + large[4999]);
    small[2] = large[4999] = 0;
  }
  CHECK(result == 10.5), EQUAL(small[2], 3), EQUAL(large[4999], 4);
}

#define EIGHT(f, p) f(p##0) f(p##1) f(p##2) f(p##3) f(p##4) f(p##5) f(p##6) f(p##7)
#define FORTY(f) EIGHT(f, a) EIGHT(f, b) EIGHT(f, c) EIGHT(f, d) EIGHT(f, e)
#define DECLARE(name) unsigned long name = ++next;
#define MIX(name) hash = hash * 31 + (name);

static void many_arguments(void) {
  unsigned long next = 0, hash = 0;
  FORTY(DECLARE)
#pragma omp target map(hash)
  {
    FORTY(MIX)
  }
  unsigned long on_device = hash;
  hash = 0;
  FORTY(MIX)
  CHECK(on_device == hash);
}

int main(void) {
  map_types();
  counts();
  holds();
  sections();
  device_addresses();
  privates();
  many_arguments();
  return finish();
}
