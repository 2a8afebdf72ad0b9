/* A thread with a cancellation pending makes the first use of either language. It must get to its own next cancellation
   point, with every construct done. */
#include "check.h"
#include <pthread.h>
#include <unistd.h>

enum { LENGTH = 16 };
static int data[LENGTH], is_cancelled, is_through;

#ifdef _OPENACC
#pragma acc routine(usleep) seq
#endif

static void *work(void *unused) {
  while (!__atomic_load_n(&is_cancelled, __ATOMIC_ACQUIRE)) sched_yield();
#ifdef _OPENACC
#pragma acc serial copy(data)
  data[0] += usleep(1) + 1;
#pragma acc parallel loop copy(data) async(1)
  for (int i = 0; i < LENGTH; i++) data[i]++;
#pragma acc wait(1)
  acc_shutdown(acc_device_default);
#else
#pragma omp target map(data)
  data[0] += usleep(1) + 1;
#pragma omp target teams distribute parallel for map(data)
  for (int i = 0; i < LENGTH; i++) data[i]++;
#endif
  is_through = 1;
  pthread_testcancel();
  return unused;
}

int main(void) {
  pthread_t thread;
  void *result = NULL;
  EQUAL(pthread_create(&thread, NULL, work, NULL), 0);
  pthread_cancel(thread);
  __atomic_store_n(&is_cancelled, 1, __ATOMIC_RELEASE);
  pthread_join(thread, &result);
  CHECK(result == PTHREAD_CANCELED);
  CHECK(is_through);
  CHECK(!PRESENT(data));
  EQUAL(data[0], 2), EQUAL(data[1], 1);
  return finish();
}
