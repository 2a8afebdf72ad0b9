/* Host functions that wait: for a kernel of their own, and for the thread of another kernel. */
#include "rpc_client.h"

static int has_begun, may_return;

static uint64_t offload_again(void) {
  int64_t length = 0;
#pragma omp target device(1) map(length)
  length = remote_puts("inner");
  return length;
}

static uint64_t await_permission(void) {
  __atomic_store_n(&has_begun, 1, __ATOMIC_RELEASE);
  while (!__atomic_load_n(&may_return, __ATOMIC_ACQUIRE)) sched_yield();
  return 1;
}

int main(void) {
  uintptr_t function = (uintptr_t)offload_again;
  int64_t result = 0;
#pragma omp target map(result)
  result = remote_call(function, NULL, 0);
  EQUAL(result, 6);

  function = (uintptr_t)await_permission;
#pragma omp target nowait map(result)
  result = remote_call(function, NULL, 0);
  while (!__atomic_load_n(&has_begun, __ATOMIC_ACQUIRE)) sched_yield();
  // It makes no call, so it must not wait for the server.
  int ran = 0;
#pragma omp target device(1) map(ran)
  ran = 1;
  __atomic_store_n(&may_return, ran, __ATOMIC_RELEASE);
#pragma omp taskwait
  EQUAL(result, 1);
  return finish();
}
