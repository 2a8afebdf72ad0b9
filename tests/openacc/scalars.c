/* An async kernel's scalars follow from program order and queue order alone, however late it runs. */
#include "check.h"

/* A kernel holds up its queue until the host opens its gate. */
static void stall(int queue, volatile int *gate) {
#pragma acc serial async(queue) deviceptr(gate)
  while (!*gate) {
  }
}

static long seen[8];

/* Each has `value` in the same stack slot. */
__attribute__((noinline)) static void use_slot(int queue, int is_result) {
  long value = 7;
  if (is_result) {
#pragma acc serial async(queue) copy(value)
    value = 99;
#pragma acc wait(queue)
    EQUAL(value, 99);
  } else {
#pragma acc serial async(queue) copyin(value) present(seen)
    seen[0] = value;
  }
}

static void reused_slot(void) {
  volatile int gate = 0;
  stall(1, &gate);
  use_slot(1, 0);
  use_slot(2, 1);
  gate = 1;
#pragma acc wait
}

/* The reader takes the result before it, though the host and a later kernel change that before it runs. */
static void later_changes(void) {
  volatile int first = 0, second = 0;
  long value = 1;
  stall(1, &first);
#pragma acc serial async(1) copy(value)
  value = 2;
#pragma acc wait(1) async(2)
  stall(2, &second);
#pragma acc serial async(2) copyin(value) present(seen)
  seen[1] = value;
  first = 1;
#pragma acc wait(1)
  value += 10;
#pragma acc serial async(1) copy(value)
  value += 100;
#pragma acc wait(1)
  second = 1;
#pragma acc wait
  EQUAL(value, 112);
}

static void parts(void) {
  volatile int gate = 0;
  long pair[2] = {0, 0}, single = 0, *alias = &single;
  stall(1, &gate);
#pragma acc serial async(1) copy(pair)
  pair[0] = pair[1] = 10;
#pragma acc serial async(1) copy(pair[1 : 1])
  pair[1] += 1;
#pragma acc serial async(1) copy(pair[0 : 1])
  pair[0] += 2;
#pragma acc serial async(1) copyin(pair) present(seen)
  seen[2] = 100 * pair[0] + pair[1];
#pragma acc serial async(1) copy(single)
  *alias += 1, single += 2;
  gate = 1;
#pragma acc wait
  EQUAL(pair[0], 12), EQUAL(pair[1], 11), EQUAL(single, 3);
}

int main(void) {
#pragma acc data copy(seen)
  {
    reused_slot();
    later_changes();
    parts();
  }
  EQUAL(seen[0], 7), EQUAL(seen[1], 2), EQUAL(seen[2], 1211);
  return finish();
}
