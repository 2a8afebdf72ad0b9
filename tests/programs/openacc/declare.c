/* `declare` for globals and in functions, and `routine`. */
#include "check.h"

enum { N = 16 };

int table[N], *cursor, linked[N];
struct holder {
  int *values;
} holder;
#pragma acc declare create(table, cursor, holder) link(linked)

#pragma acc routine seq
static int look_up(int index) { return table[index] + cursor[index]++ + holder.values[index]; }

static void globals(void) {
  int first[N] = {20}, second[N] = {300}, result[N];
  table[0] = 1, cursor = first, holder.values = second, linked[0] = 4000;
  CHECK(PRESENT(table) && !PRESENT(linked));
#pragma acc update device(table[0 : 1])
#pragma acc enter data copyin(cursor[0 : N], holder.values[0 : N])
#pragma acc parallel present(table, first) copyin(linked) copyout(result)
  result[0] = look_up(0) + linked[0]++;
  CHECK(holder.values == second);
#pragma acc exit data copyout(cursor[0 : N], holder.values[0 : N])
  EQUAL(result[0], 4321), EQUAL(first[0], 21), EQUAL(linked[0], 4000), CHECK(!PRESENT(first));
}

static int *last_local;

__attribute__((noinline)) static int locals(int value) {
  int in[N] = {value}, scratch[N], out[N];
#pragma acc declare copyin(in) create(scratch)
#pragma acc parallel present(in, scratch)
  scratch[0] = in[0]++;
#pragma acc parallel present(scratch) copyout(out)
  out[0] = scratch[0];
  last_local = in;
  return out[0] + in[0];
}

int main(void) {
  globals();
  int first = locals(1), second = locals(2);
  EQUAL(first, 2), EQUAL(second, 4), CHECK(!PRESENT(last_local));
  return finish();
}
