/* Each way in which a pointer to an `indirect` function reaches a kernel, and comes back. */
#include "check.h"

typedef int (*Function)(int);

/* The host's functions give other results, so a call to one of them shows even where it does not fault. */
int bonus = 0;
#pragma omp declare target enter(bonus)
int twice(int value) { return 2 * value + bonus; }
int square(int value) { return value * value + bonus; }
int negate(int value) { return bonus - value; }
#ifdef NOT_INDIRECT
#pragma omp declare target enter(square, negate, twice)
#else
#pragma omp declare target enter(square, negate, twice) indirect
#endif

Function initialised = negate, assigned, linked;
#pragma omp declare target enter(initialised, assigned) link(linked)

struct Step {
  int value;
  Function function;
  int *extra;
};

static void in_variables(Function function, int expected) {
  int result = 0;
#pragma omp target map(from : result)
  result = function(7);
  EQUAL(result, expected);
#pragma omp target map(from : result) firstprivate(function)
  result = function(7);
  EQUAL(result, expected);
  Function before = function;
#pragma omp target map(from : result) map(function)
  result = function(7);
  EQUAL(result, expected), CHECK(function == before);
}

static void in_arrays_and_structs(void) {
  Function all[3] = {twice, square, negate};
  int extra = 100, results[3] = {0};
  struct Step step = {7, square, &extra};
#pragma omp target map(results) firstprivate(all, step)
  for (int i = 0; i < 3; i++) results[i] = all[i](step.function(3));
  EQUAL(results[0], 18), EQUAL(results[1], 81), EQUAL(results[2], -9);

  /* The kernel moves the pointers, and the one beside them is attached. */
#pragma omp target map(all, step, step.extra[ : 1])
  {
    step.value = step.function(step.value) + *step.extra;
    step.function = all[0], all[0] = all[2], all[2] = 0;
  }
  EQUAL(step.value, 149), CHECK(step.extra == &extra), CHECK(step.function == twice);
  CHECK(all[0] == negate), CHECK(all[1] == square), CHECK(all[2] == 0);
}

static void in_updates(void) {
  Function chosen[2] = {twice, 0};
  int result = 0, is_square = 0;
#pragma omp target data map(to : chosen)
  {
    chosen[0] = square;
#pragma omp target update to(chosen[ : 1])
#pragma omp target map(from : result, is_square)
    result = chosen[0](7), is_square = chosen[0] == square, chosen[1] = negate;
#pragma omp target update from(chosen)
  }
  EQUAL(result, 49), CHECK(chosen[0] == square), CHECK(is_square), CHECK(chosen[1] == negate);
}

static void in_declared_variables(void) {
  int result = 0;
  assigned = twice, linked = square;
#pragma omp target update to(assigned)
#pragma omp target map(from : result) map(linked)
  result = initialised(assigned(linked(3)));
#pragma omp target update from(initialised, assigned)
  EQUAL(result, -18), CHECK(initialised == negate), CHECK(assigned == twice), CHECK(linked == square);
}

/* Large enough to be uploaded in several pieces. The small integers between the pointers must stay as they are. */
static void in_copies_by_routines(void) {
  enum { COUNT = 40000 };
  struct Entry {
    int64_t number;
    Function function;
  } *entries = calloc(COUNT, sizeof *entries), *back = calloc(COUNT, sizeof *back);
  for (int i = 0; i < COUNT; i++) entries[i] = (struct Entry){i, i % 3 ? twice : negate};
  int device = omp_get_default_device(), sum = 0;
  struct Entry *copy = omp_target_alloc(COUNT * sizeof *copy, device);
  EQUAL(omp_target_memcpy(copy, entries, COUNT * sizeof *copy, 0, 0, device, HOST), 0);
#pragma omp target map(sum) is_device_ptr(copy)
  for (int i = 0; i < COUNT; i += 16383) sum += copy[i].function((int)copy[i].number) + copy[i + 1].function(1);
  EQUAL(sum, -16383 - 32766 + 6);
  EQUAL(omp_target_memcpy(back, copy, COUNT * sizeof *copy, 0, 0, HOST, device), 0);
  EQUAL(memcmp(back, entries, COUNT * sizeof *copy), 0);
  omp_target_free(copy, device), free(entries), free(back);
}

/* It comes back into a buffer that is not aligned. */
static void from_device_to_device(void) {
  int last = omp_get_num_devices() - 1, result = 0;
  Function function = square, *first = omp_target_alloc(sizeof function, 0);
  Function *second = omp_target_alloc(sizeof function, last);
  _Alignas(8) char back[1 + sizeof function];
  EQUAL(omp_target_memcpy(first, &function, sizeof function, 0, 0, 0, HOST), 0);
  EQUAL(omp_target_memcpy(second, first, sizeof function, 0, 0, last, 0), 0);
#pragma omp target device(0)
  bonus = 5;
#pragma omp target device(last) map(from : result) is_device_ptr(second)
  result = (*second)(7) - bonus;
  EQUAL(omp_target_memcpy(back, second, sizeof function, 1, 0, HOST, last), 0);
  EQUAL(result, 49), EQUAL(memcmp(back + 1, &function, sizeof function), 0);
  omp_target_free(first, 0), omp_target_free(second, last);
}

int main(void) {
  bonus = 1000;
  in_variables(twice, 14), in_variables(square, 49), in_variables(negate, -7);
  in_arrays_and_structs();
  in_updates();
  in_declared_variables();
  in_copies_by_routines();
  from_device_to_device();
  return finish();
}
