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

__attribute__((noinline)) static int first_of(int *values) {
  int out[N];
#pragma acc parallel copyin(values[0 : N]) copyout(out)
  out[0] = values[0];
  return out[0];
}

/* These two have their array in one place, and are called from one place. */
static int with_declare(int value) {
  int in[N] = {value};
#pragma acc declare copyin(in)
  return first_of(in) + 1;
}

static int without_declare(int value) {
  int in[N] = {value};
  return first_of(in) + 1;
}

int main(void) {
  int (*volatile functions[])(int) = {with_declare, without_declare};
  for (volatile int i = 0; i < 2; i++) EQUAL(functions[i](10 * i), 10 * i + 1);
  globals();
  int first = locals(1), second = locals(2);
  EQUAL(first, 2), EQUAL(second, 4), CHECK(!PRESENT(last_local));
  return finish();
}
