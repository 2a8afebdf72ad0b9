/* Is right whether or not the device shares the host's variables. Each macro adds something that a second load of the
   program could get wrong. */
#include "either.h"

int table[5];
DECLARE(table)

ROUTINE __attribute__((noinline)) static int bump(int index) { return ++table[index]; }

#if defined ORDINARY
static int scale = 1;
static int scaled(int value) { return scale * value; }
static void special(void) {
  for (scale = 2; scale < 4; scale++) EQUAL(ON_DEVICE(scaled(10)), 10 * scale);
}
#elif defined FUNCTION_STATIC
static int remember(int value) {
  static int kept;
  return kept = value ? value : kept;
}
static void special(void) {
  remember(7);
  EQUAL(ON_DEVICE(remember(0)), 7);
}
#elif defined POINTER
__attribute__((noinline)) static int call(int (*volatile function)(int)) { return function(4); }
static void special(void) {
  int (*volatile function)(int) = bump;
  uintptr_t hidden = (uintptr_t)function ^ (uintptr_t)1 << 63;
  EQUAL(ON_DEVICE(call((int (*)(int))(hidden ^ (uintptr_t)1 << 63))), 1);
  EQUAL(ON_DEVICE(table[4]), 1);
}
#elif defined TAIL_CALL
typedef int (*Function)(int);
__attribute__((noipa)) static Function reveal(uintptr_t hidden) {
  return (Function)(hidden ^ (uintptr_t)1 << 63); // NOLINT(performance-no-int-to-ptr): the runtime must not see it.
}
// Optimised, this jumps through a register that has had a sum, as a `switch` does.
__attribute__((noipa)) static int call(uintptr_t hidden, volatile long *count) {
  *count = *count + (long)hidden;
  return reveal(hidden)(4);
}
static void special(void) {
  volatile uintptr_t hidden = (uintptr_t)bump ^ (uintptr_t)1 << 63;
  uintptr_t passed = hidden;
  EQUAL(ON_DEVICE(call(passed, &(long){0})), 1);
  EQUAL(ON_DEVICE(table[4]), 1);
}
#elif defined LIBRARY_VARIABLE
__attribute__((noinline)) static void *read_output(void) { return stdout; }
static void special(void) {
  FILE *output = stdout;
  EQUAL(ON_DEVICE(read_output()), output);
  stdout = stderr;
  long seen = ON_DEVICE(read_output());
  stdout = output;
  EQUAL(seen, stderr);
}
#elif defined CONSTRUCTOR
__attribute__((constructor)) static void fill(void) { table[4] = 9; }
static void special(void) { EQUAL(ON_DEVICE(table[4]), 9); }
#elif defined WHOLE_UPDATE
static void special(void) {
  int other[4] = {0};
#pragma acc data create(other)
  {
    table[4] = 9;
#pragma acc update device(other, table)
  }
  EQUAL(ON_DEVICE(table[4]), 9);
}
#elif defined SECTION_UPDATE
static void special(void) {
  table[4] = 9;
#pragma acc update device(table[4 : 1])
  EQUAL(ON_DEVICE(table[4]), 9);
}
#elif defined FIRSTPRIVATE
int scalar;
DECLARE(scalar)
ROUTINE __attribute__((noinline)) static int read_scalar(void) { return scalar; }
static void special(void) {
  int result[4];
  scalar = 1;
  TO_DEVICE(scalar);
  EQUAL(ON_DEVICE(read_scalar()), 1);
  scalar = 2;
#pragma acc serial firstprivate(scalar) copyout(result)
  result[0] = scalar;
  EQUAL(result[0], 2);
}
#elif defined DECLARED_POINTER
int *cursor;
DECLARE(cursor)
ROUTINE __attribute__((noinline)) static int advance(void) { return ++cursor[2]; }
static void special(void) {
  int values[8] = {0, 0, 5};
#ifdef MAPPED_BEFORE
#pragma omp target enter data map(to : values)
#endif
  cursor = values;
#ifdef _OPENACC
#pragma acc data copy(cursor[0 : 8])
#else
#pragma omp target data map(cursor[0 : 8])
#endif
  EQUAL(ON_DEVICE(advance()), 6);
  EQUAL(values[2], 6), CHECK(cursor == values);
}
#elif defined NESTED_POINTERS
struct Row {
  int *values;
} *rows;
DECLARE(rows)
ROUTINE __attribute__((noinline)) static int advance(void) { return ++rows[1].values[2]; }
static void special(void) {
  int values[8] = {0, 0, 5};
  struct Row all[4] = {{NULL}, {values}};
  rows = all;
#ifdef MAPPED_BEFORE
#pragma acc enter data copyin(values)
#pragma omp target enter data map(to : values)
#endif
#ifdef AT_ONCE
#pragma acc enter data copyin(rows[0 : 4], rows[1].values[0 : 8])
#pragma omp target enter data map(to : rows[0 : 4], rows[1].values[0 : 8])
#else
#pragma acc enter data copyin(rows[0 : 4])
#pragma acc enter data copyin(rows[1].values[0 : 8])
#pragma omp target enter data map(to : rows[0 : 4])
#pragma omp target enter data map(to : rows[1].values[0 : 8])
#endif
  EQUAL(ON_DEVICE(advance()), 6);
  TO_HOST(values);
  EQUAL(values[2], 6), CHECK(all[1].values == values);
}
#elif defined BASE_IN_VARIABLE || defined BASE_IN_CONSTANT
// With -fno-toplevel-reorder, they lie in this order.
#ifdef BASE_IN_CONSTANT
const char constants[1 << 16] = {1};
enum { FIRST = 1 << 13 };
#else
enum { FIRST = 50 };
#endif
int before[100], shifted[100];
DECLARE(before)
#ifndef UNDECLARED
DECLARE(shifted)
#endif
// gfortran addresses an array so if its lower bound is FIRST.
__attribute__((noipa)) static int read_at(int index) {
  volatile uintptr_t base = (uintptr_t)shifted - sizeof(int) * FIRST;
  return before[0] + ((int *)base)[index]; // NOLINT(performance-no-int-to-ptr)
}
static void special(void) {
  before[0] = 1, shifted[3] = 6;
  TO_DEVICE(before);
#ifndef UNDECLARED
  TO_DEVICE(shifted);
#endif
  EQUAL(ON_DEVICE(read_at(FIRST + 3)), 7);
}
#elif defined LINK
int linked[8];
#pragma omp declare target link(linked)
__attribute__((noinline)) static int advance(void) { return ++linked[2]; }
static void special(void) {
  int result[4];
  linked[2] = 5;
#pragma omp target map(linked) map(from : result)
  {
    linked[2] *= 2;
    result[0] = advance();
  }
  EQUAL(result[0], 11), EQUAL(linked[2], 11);
}
#elif defined STRING
static void special(void) { EQUAL(ON_DEVICE("abc"[table[0]]), 'a'); }
#elif defined RELOCATED_CONSTANT
// gcc 12 does this for a program that has PTX.
__asm__(".pushsection .rodata\n.balign 8\n.quad table\n.popsection");
static void special(void) {}
#else
static void special(void) {}
#endif

int main(void) {
  special();
  table[1] = 5;
  TO_DEVICE(table);
  EQUAL(ON_DEVICE(bump(1)), 6);
  TO_HOST(table);
  EQUAL(table[1], 6);
  return conclude_for(table);
}
