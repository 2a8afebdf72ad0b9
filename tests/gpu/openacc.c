/* OpenACC's compute constructs, queues and declared variables, as gcc builds them for PTX. */
#include "check.h"

enum { COUNT = 1000 };

int offsets[4] = {1, 2, 3, 4};
#pragma acc declare copyin(offsets)
static long total[1];
#pragma acc declare create(total)

static void geometry(void) {
  static int values[COUNT];
  long sum = 0;
#pragma acc parallel loop copy(values)
  for (int i = 0; i < COUNT; i++) values[i] = i;
#pragma acc parallel loop gang worker vector num_gangs(5) num_workers(4) vector_length(32) copy(values)
  for (int i = 0; i < COUNT; i++) values[i] *= 2;
  for (int gangs = 1; gangs < 20; gangs *= 7) {
#pragma acc parallel loop gang num_gangs(gangs) copy(values)
    for (int i = 0; i < COUNT; i++) values[i] += gangs;
  }
#pragma acc parallel loop gang worker vector copyin(values) reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += values[i];
  EQUAL(values[10], 28), EQUAL(sum, (long)COUNT * (COUNT - 1) + 8 * COUNT);
}

static void add_offsets(void) {
#pragma acc parallel num_gangs(1)
  total[0] += offsets[0] + offsets[3];
}

/* gcc drops an update of a whole declared variable, so these name sections. */
static void declared(void) {
  offsets[0] = 100;
  add_offsets();
  EQUAL(total[0], 0);
#pragma acc update self(total[0 : 1])
  EQUAL(total[0], 5);
#pragma acc update device(offsets[0 : 1])
  add_offsets();
#pragma acc update self(total[0 : 1])
  EQUAL(total[0], 109), CHECK(PRESENT(offsets)), CHECK(acc_deviceptr(offsets) != offsets);
}

static void queues(void) {
  static int first[COUNT], second[COUNT];
#pragma acc enter data copyin(first, second) async(1)
  for (int round = 1; round <= 4; round++) {
#pragma acc parallel loop present(first) async(1)
    for (int i = 0; i < COUNT; i++) first[i] += round;
  }
#pragma acc wait(1) async(2)
#pragma acc parallel loop present(first, second) async(2)
  for (int i = 0; i < COUNT; i++) second[i] = 2 * first[i];
#pragma acc update self(second) async(2)
  while (!acc_async_test(2));
  EQUAL(second[COUNT - 1], 20);
#pragma acc exit data copyout(first) delete(second)
  EQUAL(first[0], 10);
}

static void pointers(void) {
  double values[3] = {1, 2, 3}, factor = 2.5, *raw = acc_malloc(sizeof values);
  if (!raw) exit(1);
  struct {
    long count;
    double *values;
  } vector = {3, values};
#pragma acc data copyin(vector)
#pragma acc parallel loop copy(vector.values[0 : 3]) deviceptr(raw)
  for (int i = 0; i < 3; i++) raw[i] = vector.values[i] *= factor;
  EQUAL(values[1], 5), CHECK(vector.values == values);
  acc_memcpy_from_device(values, raw + 1, sizeof *raw);
  EQUAL(values[0], 5);
  acc_free(raw);
}

int main(void) {
  EQUAL(acc_get_device_type(), acc_device_nvidia);
  geometry(), declared(), queues(), pointers();
  return finish();
}
