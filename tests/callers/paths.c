/* Arrays behind one helper, for either language. An upload's size tells its call. */
#include "directives.h"

#define APART __attribute__((noinline))

static char data[4096];
static volatile int calls;

APART static void push(const char *p, int n) {
  UPLOAD(p [0:n]) // push
  calls++;
}

__attribute__((always_inline)) static inline void inlined(int n) {
  push(data, n); // inlined
}

APART static void descend(int levels) { // NOLINT(misc-no-recursion)
  if (levels == 0) {
    push(data, 400); // leaf
  } else {
    descend(levels - 1);
    calls++;
    descend(levels > 8 ? 0 : levels - 1);
  }
  calls++;
}

APART static void reserve(int n) {
#ifdef _OPENACC
  acc_free(acc_malloc(n)); // acc reserve
#else
  omp_target_free(omp_target_alloc(n, 0), 0); // omp reserve
#endif
  calls++;
}

#ifdef _OPENMP
APART static void push_later(const char *p, int n) {
#pragma omp target update to(p[0 : n]) nowait // later
}

APART static void copy_later(int n) {
#ifdef __clang__
  void *room = omp_target_alloc(n, 0);
  omp_target_memcpy_async(room, data, n, 0, 0, 0, HOST, 0, NULL);
#pragma omp taskwait
  omp_target_free(room, 0);
#endif
}

static void in_team(void) {
#pragma omp parallel num_threads(3)
  {
    push(data, 600);       // every thread
    push_later(data, 700); // first task
    push_later(data, 800); // second task
    calls++;
#pragma omp taskwait
  }
}
#endif

int main(void) {
  ENTER(ALLOC(data))
  for (int round = 0; round < 3; round++) {
    push(data, 100); // first
    push(data, 200); // second
  }
  inlined(300); // third
  descend(300); // recursion
  reserve(500); // routine
#ifdef _OPENMP
  in_team();
  copy_later(900); // deferred routine
#endif
  EXIT(RELEASE(data))
  return 0;
}
