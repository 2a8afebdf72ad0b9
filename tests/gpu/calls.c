/* Constructs whose small copies can be made together. With an argument, it only maps that many structs. */
#include "calls.h"

enum { COUNT = 64 };
static double a[COUNT], b[3 * COUNT];
static float c[COUNT];
static char d[COUNT + 1];

static void empty(void) {
#pragma omp target
  ;
}

static void arrays(void) {
#pragma omp target teams distribute parallel for map(a, b, c, d)
  for (int i = 0; i < COUNT; i++) a[i] += 1, b[3 * i] += 2, c[i] += 3, d[i] += 4;
}

static void each_direction(void) {
  for (int i = 0; i < COUNT; i++) a[i] = i, b[i] = -1, c[i] = 1, d[i] = 2;
#pragma omp target teams distribute parallel for map(from : b[1 : COUNT - 1]) map(to : a, d[3 : 9]) map(c)
  for (int i = 1; i < COUNT; i++) b[i] = a[i], a[i] = 0, c[i] += (float)d[3 + i % 9];
  for (int i = 0; i < COUNT; i++) EQUAL(a[i], i), EQUAL(b[i], i ? i : -1), EQUAL(c[i], i ? 3 : 1);
}

static void reduction(void) {
  static long sum;
  sum = 7;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += i;
  EQUAL(sum, 7 + COUNT * (COUNT - 1) / 2);
}

typedef struct {
  long length, *values;
} vector;
#pragma omp declare mapper(vector v) map(v, v.values[0 : v.length])

static void deep_copy(long count) {
  vector *vectors = malloc(count * sizeof *vectors);
  for (long i = 0; i < count; i++) {
    vectors[i] = (vector){1 + i % 5, calloc(6, sizeof(long))};
    vectors[i].values[i % 5] = i;
  }
#pragma omp target map(vectors[0 : count])
  for (long i = 0; i < count; i++) vectors[i].values[vectors[i].length - 1]++;
  for (long i = 0; i < count; i++) {
    EQUAL(vectors[i].values[i % 5], i + 1), EQUAL(vectors[i].values[i % 5 + 1], 0);
    free(vectors[i].values);
  }
  free(vectors);
}

int main(int argc, char **argv) {
  if (argc > 1) return deep_copy(strtol(argv[1], NULL, 10)), finish();
  MEASURE(empty);
  measure("tofrom", arrays);
#pragma omp target data map(a, b, c, d)
  measure("present", arrays);
  for (int i = 0; i < COUNT; i++) EQUAL(a[i], 4), EQUAL(b[3 * i], 8), EQUAL(c[i], 12), EQUAL(d[i], 16);
  MEASURE(each_direction);
  MEASURE(reduction);
  deep_copy(10);
  return finish();
}
