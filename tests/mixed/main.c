/* The OpenMP half of a mixed program, built by clang. Its argument names the scenario. What only OpenMP maps has 24
 * elements rather than 25, so that a tool's log shows whose operation each one is. */
#include "check.h"
#include "parts.h"
#include <pthread.h>

static int shared[LENGTH], own[LENGTH - 1];

static void openmp_add(int *data, int length, int amount) {
#pragma omp target map(data[0 : length])
  for (int i = 0; i < length; i++) data[i] += amount;
}

static void openmp_first(void) {
#pragma omp target data map(shared) device(1)
  {
    openacc_choose(1);
    CHECK(openacc_address(shared) == omp_get_mapped_ptr(shared, 1));
    openacc_add(shared, 1);
    openacc_let_go(shared);
    EQUAL(shared[0], 0), CHECK(omp_target_is_present(shared, 1));
  }
  EQUAL(shared[0], 1);
}

static void openacc_first(void) {
  openacc_hold(shared);
  openmp_add(shared, LENGTH, 2);
#pragma omp target exit data map(delete : shared)
  EQUAL(shared[0], 0), CHECK(PRESENT(shared));
  openacc_let_go(shared);
  EQUAL(shared[0], 2), CHECK(!PRESENT(shared));
}

static pthread_barrier_t start;

static void *run_openacc(void *unused) {
  pthread_barrier_wait(&start);
  for (int round = 0; round < 20; round++) openacc_add(shared, 1);
  return NULL;
}

static void at_once(void) {
  pthread_t thread;
  pthread_barrier_init(&start, NULL, 2);
  pthread_create(&thread, NULL, run_openacc, NULL);
  pthread_barrier_wait(&start);
  for (int round = 0; round < 20; round++) openmp_add(own, LENGTH - 1, 1);
  pthread_join(thread, NULL);
  EQUAL(shared[0], 20), EQUAL(own[0], 20);
}

static void restart(void) {
  int only_openacc[LENGTH] = {0};
#pragma omp target data map(shared)
  {
    openacc_hold(shared), openacc_hold(only_openacc);
    openacc_add(shared, 1);
    openacc_shut_down();
    CHECK(PRESENT(shared) && !PRESENT(only_openacc));
    openmp_add(shared, LENGTH, 10);
    openacc_add(shared, 100);
    EQUAL(shared[0], 0);
  }
  EQUAL(shared[0], 111);
}

/* Overwrites a device block of `shared`'s size, which is that very block if it has been freed too early. */
static void reuse_freed_memory(void) {
  int other[LENGTH];
  memset(other, 0x55, sizeof other);
#pragma omp target enter data map(to : other)
  CHECK(omp_get_mapped_ptr(other, 0) != omp_get_mapped_ptr(shared, 0));
#pragma omp target exit data map(release : other)
}

static void openmp_keeps_an_association(void) {
  for (int by_shutdown = 0; by_shutdown < 2; by_shutdown++) {
    shared[LENGTH - 1] = 5;
    void *memory = openacc_map(shared);
    openacc_add(shared, 1);
#pragma omp target data map(shared)
    {
      if (by_shutdown)
        openacc_shut_down();
      else
        openacc_unmap_and_free(shared, memory);
      CHECK(omp_get_mapped_ptr(shared, 0) == memory);
      reuse_freed_memory();
      openmp_add(shared, LENGTH, 10);
      EQUAL(shared[LENGTH - 1], 5);
    }
    EQUAL(shared[LENGTH - 1], 16), CHECK(!PRESENT(shared));
  }
}

static void openacc_keeps_an_association(void) {
  shared[LENGTH - 1] = 5;
  void *memory = omp_target_alloc(sizeof shared, 0);
  EQUAL(omp_target_associate_ptr(shared, memory, sizeof shared, 0, 0), 0);
#pragma omp target update to(shared)
  openacc_hold(shared);
  EQUAL(omp_target_disassociate_ptr(shared, 0), 0);
  omp_target_free(memory, 0);
  CHECK(openacc_address(shared) == memory);
  reuse_freed_memory();
  openacc_add(shared, 1);
  openacc_let_go(shared);
  EQUAL(shared[LENGTH - 1], 6), CHECK(!PRESENT(shared));
}

int main(int argc, char **argv) {
  if (strcmp(argv[1], "openmp_keeps_an_association") == 0) openmp_keeps_an_association();
  if (strcmp(argv[1], "openacc_keeps_an_association") == 0) openacc_keeps_an_association();
  if (strcmp(argv[1], "openmp_first") == 0) openmp_first();
  if (strcmp(argv[1], "openacc_first") == 0) openacc_first();
  if (strcmp(argv[1], "at_once") == 0) at_once();
  if (strcmp(argv[1], "restart") == 0) restart();
  return conclude("GOACC_parallel_keyed");
}
