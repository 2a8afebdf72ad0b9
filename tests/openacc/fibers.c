/* Two fibers take turns on one thread. Neither's data regions nor `declare`s end when the other calls. */
#include "check.h"
#include <ucontext.h>

enum { N = 16, STACK = 1 << 17 };

static ucontext_t contexts[3];
static int *locals[2];

static void pass(int from) { swapcontext(&contexts[from], &contexts[1 - from]); }

__attribute__((noinline)) static void work(int self) {
  int in[N] = {10 + self}, out[N] = {0};
#pragma acc declare copyin(in)
  locals[self] = in;
#pragma acc data copy(out)
  {
    pass(self);
#pragma acc serial present(in, out)
    out[0] = in[0];
    pass(self);
    EQUAL(out[0], 0);
  }
  EQUAL(out[0], 10 + self);
}

static void fiber(int self) {
  work(self);
  CHECK(!PRESENT(locals[self]));
}

int main(void) {
  /* Both lie in the thread's own stack. */
  char stacks[2][STACK];
  for (int self = 0; self < 2; self++) {
    getcontext(&contexts[self]);
    contexts[self].uc_stack = (stack_t){.ss_sp = stacks[self], .ss_size = STACK};
    contexts[self].uc_link = &contexts[self + 1];
    makecontext(&contexts[self], (void (*)(void))fiber, 1, self);
  }
  swapcontext(&contexts[2], &contexts[0]);
  return finish();
}
