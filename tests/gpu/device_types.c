/* Uses a GPU and a CPU device in turns. OpenACC numbers each type's devices apart, so both are device 0. */
#include "check.h"

static void add_one(acc_device_t type, int times) {
  acc_set_device_num(0, type);
  int value = 0;
  for (int time = 0; time < times; time++) {
#pragma acc serial copy(value) async(1)
    value++;
#pragma acc wait(1)
  }
  CHECK(value == times);
}

int main(void) {
  add_one(acc_device_nvidia, 1);
  add_one(acc_device_cpu, 5);
  add_one(acc_device_nvidia, 2);
  return finish();
}
