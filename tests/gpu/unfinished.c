/* The program ends without a wait for its target tasks. */
#include <stdio.h>

static int total;

int main(int argc, char **argv) {
  if (argc > 1) {
#pragma omp target enter data map(to : argc)
  }
  for (int i = 0; i < 20; i++) {
#pragma omp target map(total) thread_limit(1) nowait depend(inout : total)
    total++;
  }
#pragma omp task depend(in : total)
  printf("%d\n", total);
  return 0;
}
