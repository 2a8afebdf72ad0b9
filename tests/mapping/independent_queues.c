/* Each element of a mapped array of structs has its data copied, attached, used and detached on a queue of its own. */
#include "check.h"
#include <time.h>
#include <unistd.h>

enum { COUNT = 16, PATIENCE_SECONDS = 20 };

struct part {
  int *values;
};

static void process(struct part *part, int queue) {
#pragma acc enter data copyin(part->values[0 : COUNT]) async(queue)
  int *values = part->values;
#pragma acc parallel present(values[0 : COUNT]) async(queue)
  values[0] += queue;
#pragma acc exit data copyout(part->values[0 : COUNT]) async(queue)
}

int main(void) {
  int first[COUNT] = {0}, second[COUNT] = {0};
  struct part parts[] = {{first}, {second}};
  volatile int gate = 0;
  uintptr_t address = (uintptr_t)&gate;
#pragma acc enter data copyin(parts)
#pragma acc parallel async(1)
  while (!*(volatile int *)address) { // NOLINT(performance-no-int-to-ptr)
  }
  process(&parts[0], 1);
  process(&parts[1], 2);
  for (time_t start = time(NULL); !acc_async_test(2) && time(NULL) < start + PATIENCE_SECONDS;) usleep(1000);
  CHECK(acc_async_test(2) && !acc_async_test(1));
  gate = 1;
#pragma acc wait
#pragma acc exit data copyout(parts)
  CHECK(first[0] == 1 && second[0] == 2 && parts[0].values == first && parts[1].values == second);
  return finish();
}
