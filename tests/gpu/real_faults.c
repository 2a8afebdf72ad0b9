/* The region makes the mistake that the argument names. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

static int on_host_only(int value) { return value + 1; }

int main(int argc, char **argv) {
  const char *how = argc > 1 ? argv[1] : "";
  int traps = strcmp(how, "trap") == 0, asserts = strcmp(how, "assert") == 0, result = 0;
  volatile int *nowhere = strcmp(how, "address") == 0 ? (int *)64 : NULL;
  int (*function)(int) = strcmp(how, "call") == 0 ? on_host_only : NULL;
#pragma omp target map(result) firstprivate(nowhere, function) // region
  {
    if (nowhere) *nowhere = 1;
    if (function) result = function(asserts);
    if (traps) __builtin_trap();
#ifdef __clang__ /* gcc's device library cannot be linked with the host's assert. */
    assert(!asserts);
#endif
  }
  printf("went on with %d\n", result);
}
