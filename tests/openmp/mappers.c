/* User-defined mappers. */
#include "check.h"

typedef struct {
  int length, *values;
} vector;
#pragma omp declare mapper(vector v) map(v, v.values[0 : v.length])
#pragma omp declare mapper(shallow : vector v) map(v.length)

typedef struct {
  int tag;
  vector left, right;
} pair;
#pragma omp declare mapper(pair p) map(p.tag, p.left, p.right)

int main(void) {
  int a[3] = {1, 2, 3}, b[2] = {4, 5};
  vector v = {3, a};
#pragma omp target map(v)
  v.values[2] += v.length;
  EQUAL(a[2], 6), CHECK(v.values == a && !PRESENT(a));

#pragma omp target data map(mapper(shallow), to : v)
  CHECK(PRESENT(&v.length) && !PRESENT(a));

#pragma omp target enter data map(to : v)
  a[0] = 7;
#pragma omp target update to(v)
#pragma omp target
  v.values[1] = v.values[0];
  EQUAL(a[1], 2);
#pragma omp target update from(v)
  EQUAL(a[1], 7), CHECK(v.values == a);
#pragma omp target exit data map(release : v)
  CHECK(!PRESENT(a));

  pair p = {1, {3, a}, {2, b}};
#pragma omp target map(p)
  p.right.values[1] = p.left.values[0] + p.tag;
  EQUAL(b[1], 8), CHECK(p.right.values == b);
  return finish();
}
