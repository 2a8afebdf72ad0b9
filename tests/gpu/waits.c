/* Prints the primary context's flags after a construct. An argument gives flags that the program sets first, and a
   second one has it retain the context too. */
#include "driver.h"

static char large[1 << 20];

int main(int argc, char **argv) {
  void *context = NULL;
  if (argc > 1) {
    CALL(DRIVER(cuInit, ), 0, 0, 0, 0);
    CALL(DRIVER(cuDevicePrimaryCtxSetFlags_v2, ), 0, strtol(argv[1], NULL, 10), 0, 0);
  }
  if (argc > 2) CALL(DRIVER(cuDevicePrimaryCtxRetain, ), &context, 0, 0, 0);
#pragma omp target map(large)
  large[0] = 1;
  int flags = -1, is_active = 0;
  CALL(DRIVER(cuDevicePrimaryCtxGetState, ), 0, &flags, &is_active, 0);
  printf("flags %d\n", flags);
  return large[0] != 1;
}
