/* Allocates in many ways, for running with less and less memory. Whatever fails, the host's data must be whole. */
#include "both.h"

static int big[4096] = {1}, medium[1024] = {1}, small[LENGTH] = {1}; // arrays
static struct {
  int count, *values;
} record = {1024, medium};

int main(int argc, char **argv) {
  int private_copy[512] = {2}, sum = 0;
#pragma omp target data map(big)
  {
#pragma omp target map(record, record.values[0 : 1024]) map(sum) firstprivate(private_copy)
    sum = big[0] + record.values[0]++ + private_copy[0];
    void *block = omp_target_alloc(7000, 0);
    add(OPENACC, small, 1);
    if (block) omp_target_free(block, 0);
  }
  EQUAL(sum, 4), EQUAL(medium[0], 2), EQUAL(small[0], 2);
  return finish();
}
