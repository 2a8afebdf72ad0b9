/* Prints how many allocations and reads of a clock a thousand constructs of each language make. */
#include "heap.h"
#include "three.h"
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long cells[CELLS], clock_reads;

int clock_gettime(clockid_t clock, struct timespec *time) {
  __atomic_fetch_add(&clock_reads, 1, __ATOMIC_RELAXED);
  return (int)syscall(SYS_clock_gettime, clock, time);
}

static void both(void) {
#pragma omp target map(tofrom : cells)
  cells[0]++;
  add_with_openacc(cells);
}

int main(void) {
  allocations_in(both);
  long before = clock_reads, made = allocations_in(both);
  printf("%ld allocations, %ld reads\n", made, clock_reads - before);
  return 0;
}
