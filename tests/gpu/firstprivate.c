/* Arguments that go by value, and private copies of larger ones. */
#include "check.h"

struct point {
  int x, y, z, w;
};

int main(void) {
  static int small[4] = {1, 2, 3, 4}, large[2000] = {[1999] = 9};
  long wide = -5000000000, results[4] = {0};
  double real = 2.5;
  struct point point = {10, 20, 30, 40};

#pragma omp target firstprivate(wide, real) map(results)
  results[0] = wide + (long)(real * 2), wide = 0;
  EQUAL(results[0], -4999999995), EQUAL(wide, -5000000000);

#pragma omp target firstprivate(small, point, large) map(results)
  {
    small[0] += 100, point.x += 100;
    results[1] = small[0] + small[3], results[2] = point.x + point.w, results[3] = large[1999];
  }
  EQUAL(results[1], 105), EQUAL(results[2], 150), EQUAL(results[3], 9), EQUAL(small[0], 1), EQUAL(point.x, 10);

  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10;
#pragma omp target map(results)
  results[0] = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
  EQUAL(results[0], 385);
  return finish();
}
