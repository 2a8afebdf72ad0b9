// A clause has only the data of a member pointer, and the kernel uses other members of the struct too.
#include "check.h"

constexpr int N = 16;

struct Field {
  long before = 2;
  long *values = new long[N](), *others = new long[N]();
  long after = 3, result = 0;

  ~Field() { delete[] values, delete[] others; }

  void in_method() {
#pragma acc serial copy(values[0 : N])
    values[0] = before + after;
  }
};

static void in_one_construct() {
  Field field;
#pragma acc serial copy(field.values[0 : N])
  field.result = field.values[0] = field.before * field.after;
  EQUAL(field.values[0], 6), EQUAL(field.result, 6);
  field.in_method();
  EQUAL(field.values[0], 5);
}

__attribute__((noinline)) static void through_pointer(Field *field) {
#pragma acc serial
  field->others[1] = field->values[0] + field->after;
}

static void entered_one_by_one() {
  Field field;
#pragma acc enter data copyin(field.values[0 : N])
#pragma acc enter data copyin(field.others[0 : N])
#pragma acc serial
  field.result = field.values[0] = field.others[0] = field.before + field.after;
  through_pointer(&field);
  EQUAL(field.result, 5), EQUAL(field.values[0], 0), EQUAL(field.others[1], 0);
#pragma acc exit data copyout(field.values[0 : N], field.others[0 : N])
  EQUAL(field.values[0], 5), EQUAL(field.others[1], 8), CHECK(!PRESENT(&field.values));
}

int main() {
#ifdef ONLY_METHOD
  Field().in_method();
  return 0;
#endif
  in_one_construct();
  entered_one_by_one();
  return finish();
}
