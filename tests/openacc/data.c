/* Data clauses, their two counters, and the ways that data reaches a kernel. */
#include "check.h"

enum { N = 16 };

static void clauses(void) {
  int in[N] = {1}, out[N] = {2}, both[N] = {3}, scratch[N] = {4}, absent[N] = {5}, sum = 10, factor = 2;
  uintptr_t on_host = (uintptr_t)absent;
#pragma acc parallel copyin(in) copyout(out[0 : 1]) copy(both) create(scratch) no_create(absent) num_gangs(1)
  {
    scratch[0] = 10;
    out[0] = in[0] + scratch[0];
    both[0] *= factor;
    in[0] = factor = 0;
    both[1] = (uintptr_t)absent == on_host;
  }
  EQUAL(in[0], 1), EQUAL(out[0], 11), EQUAL(both[0], 6), EQUAL(scratch[0], 4), EQUAL(both[1], 1), EQUAL(factor, 2);
#pragma acc parallel loop reduction(+ : sum)
  for (int i = 0; i < N; i++) sum += i;
#pragma acc kernels
  factor = sum;
  EQUAL(factor, 130), CHECK(!PRESENT(both));
}

static void counters(void) {
  int a[N] = {1};
#pragma acc data copy(a)
  {
#pragma acc exit data delete(a) finalize
    CHECK(PRESENT(a));
#pragma acc enter data create(a)
#pragma acc enter data create(a)
#pragma acc parallel present(a)
    a[0] = 2;
  }
  EQUAL(a[0], 1);
#pragma acc exit data copyout(a)
  EQUAL(a[0], 1);
#pragma acc enter data create(a)
#pragma acc exit data copyout(a) finalize
  EQUAL(a[0], 2), CHECK(!PRESENT(a));
}

static void conditions(int never) {
  int a[N] = {1}, b[N] = {0};
#pragma acc data copyin(a) if (!never)
#pragma acc data copyin(b) if (never)
  {
#pragma acc enter data copyin(b) if (never)
#pragma acc update self(b) if_present
    CHECK(!PRESENT(b));
#pragma acc parallel present(a) if (never)
    a[0] = 2;
    EQUAL(a[0], 2);
#pragma acc update self(a[0 : 1])
    EQUAL(a[0], 1);
  }
}

static void addresses(void) {
  int a[N] = {1}, b[N], *pointer = a, *device = NULL, *absent = b, *kept = NULL;
#pragma acc data copy(a)
  {
#pragma acc host_data use_device(pointer, absent) if_present
    device = pointer, kept = absent;
    CHECK(device == acc_deviceptr(a) && device != a && kept == b);
#pragma acc data deviceptr(device)
#pragma acc parallel
    device[0]++;
#pragma acc parallel deviceptr(device)
    device[0]++;
    EQUAL(a[0], 1);
  }
  EQUAL(a[0], 3);
}

static void bare_pointers(int *pointer) {
#pragma acc parallel
  pointer[1] = 1;
#pragma acc kernels
  pointer[2] = 1;
}

static void sections(void) {
  _Alignas(64) int a[N] = {0};
  uintptr_t start[N];
#pragma acc parallel copy(a[3 : 2]) copyout(start)
  start[0] = (uintptr_t)a;
  EQUAL(start[0] % 64, 0);
#pragma acc data copy(a)
  {
    bare_pointers(a);
    printf("bare pointers wrote to the host %d times\n", a[1] + a[2]);
  }
}

int main(int argc, char **argv) {
  clauses();
  counters();
  conditions(argc - 1);
  addresses();
  sections();
  return finish();
}
