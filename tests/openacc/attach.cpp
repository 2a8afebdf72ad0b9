// Attached pointers and their counters, in structs and through `this`.
#include "check.h"

struct Vector {
  int length, *values, *spare;

  void scale() {
#pragma acc parallel loop
    for (int i = 0; i < length; i++) values[i] *= 2;
  }
};

static int *on_device(int **pointer) {
  int *value = nullptr;
  acc_memcpy_from_device(&value, acc_deviceptr(pointer), sizeof value);
  return value;
}

static void members() {
  int values[4] = {1, 2, 3, 4};
  Vector v = {4, values, nullptr};
#pragma acc data copyin(v.length) copy(v.values[1 : 2])
  {
#pragma acc parallel
    v.values[2] += v.length;
    EQUAL(values[2], 3);
  }
  EQUAL(values[2], 7), CHECK(v.values == values && !PRESENT(&v));
#pragma acc enter data copyin(v.values[0 : 4])
#pragma acc exit data delete (v.values[0 : 4])
  CHECK(!PRESENT(&v.values) && !PRESENT(values));
}

static void members_leave_one_by_one() {
  struct {
    int first[16], second[16];
  } s = {{1}, {2}};
#pragma acc enter data copyin(s.first, s.second)
#pragma acc enter data copyin(s.second)
#pragma acc parallel present(s.first, s.second)
  s.second[0] += s.first[0]++;
#pragma acc exit data copyout(s.first, s.second)
  EQUAL(s.first[0], 2), EQUAL(s.second[0], 2);
  s.first[0] = 10;
  acc_copyin(s.first, sizeof s.first);
#pragma acc parallel present(s.first, s.second)
  s.second[0] += s.first[0];
#pragma acc exit data copyout(s.second)
  EQUAL(s.second[0], 13);
#pragma acc exit data delete (s.first)
  CHECK(!PRESENT(&s));
}

static void sections_of_a_member_share_its_counter() {
  struct {
    int first[16], second[16];
  } s = {{1}, {2}};
#pragma acc data copyin(s.first)
  {
#pragma acc enter data create(s.first[8 : 4])
  }
#pragma acc serial present(s.first)
  s.first[0] = 3;
#pragma acc exit data copyout(s.first[0 : 4])
  CHECK(s.first[0] == 3 && !PRESENT(s.first));
#pragma acc data copyin(s.first, s.second)
  {
#pragma acc enter data create(s.second[8 : 4])
  }
#pragma acc serial present(s.second)
  s.second[0] = 4;
#pragma acc exit data copyout(s.second)
  CHECK(s.second[0] == 4 && !PRESENT(s.second));
}

static void deep_copy() {
  int values[4] = {1, 2, 3, 4};
  Vector v = {4, values, nullptr};
#pragma acc enter data copyin(v, v.values[0 : 4])
  v.scale();
  EQUAL(values[3], 4);
#pragma acc update self(v)
  CHECK(v.values == values);
#pragma acc exit data copyout(v.values[0 : 4]) finalize
  EQUAL(values[3], 8), CHECK(PRESENT(&v) && on_device(&v.values) == values);
#pragma acc exit data copyout(v)
  CHECK(!PRESENT(&v));
}

static void counters() {
  int values[4] = {0}, other[4] = {0};
  Vector v = {4, values, other};
  void **member = reinterpret_cast<void **>(&v.values);
#pragma acc data copy(v, values)
  {
    void *attached = acc_deviceptr(values);
    acc_attach(member);
#pragma acc enter data attach(v.values, v.spare)
    CHECK(on_device(&v.spare) == other);
    acc_detach(member);
#pragma acc update device(v)
    CHECK(on_device(&v.values) == attached);
#pragma acc exit data detach(v.values)
    CHECK(on_device(&v.values) == values);
    acc_attach(member), acc_attach(member), acc_detach_finalize(member);
    CHECK(on_device(&v.values) == values);
  }
}

int main() {
  members();
  members_leave_one_by_one();
  sections_of_a_member_share_its_counter();
  deep_copy();
  counters();
  return finish();
}
