/* Members, attached pointers, mappers, and sections that do not start at their base. */
#include "check.h"

struct vector {
  long count;
  double *values;
};
#pragma omp declare mapper(whole : struct vector v) map(v, v.values[0 : v.count])

int main(void) {
  double values[6] = {1, 2, 3, 4, 5, 6}, others[3] = {10, 20, 30};
  struct vector vector = {6, values}, pair[2] = {{3, values}, {3, others}};

#pragma omp target map(vector, vector.values[0 : 6])
  vector.values[5] += (double)vector.count--;
  EQUAL(values[5], 12), EQUAL(vector.count, 5), CHECK(vector.values == values);

#pragma omp target enter data map(to : vector)
#pragma omp target enter data map(to : vector.values[0 : 6])
  for (int round = 0; round < 2; round++) {
#pragma omp target
    vector.values[0] *= 3;
  }
  EQUAL(values[0], 1);
#pragma omp target exit data map(from : vector.values[0 : 6])
#pragma omp target exit data map(delete : vector)
  EQUAL(values[0], 9);

#pragma omp target map(mapper(whole), tofrom : pair[0 : 2])
  pair[1].values[2] += pair[0].values[1];
  EQUAL(others[2], 32), CHECK(pair[1].values == others);

#pragma omp target map(values[2 : 2])
  values[3] += values[2];
  EQUAL(values[3], 7);
  return finish();
}
