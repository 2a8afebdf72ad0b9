/* One kernel, which takes far longer on the rank that SLOW_RANK names. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  const char *rank = getenv("PMI_RANK"), *slow = getenv("SLOW_RANK");
  int microseconds = rank && slow && strcmp(rank, slow) == 0 ? 1000000 : 1000;
#pragma omp target
  usleep(microseconds);
}
