/* Two pieces of deferred work of which the second needs the first. argv[1] says how they are ordered, if at all. */
#include "check.h"

int main(int argc, char **argv) {
  static int first[16], second[16];
  int is_ordered = strcmp(argv[1], "ordered") == 0;
#ifdef _OPENACC
  if (strcmp(argv[1], "unawaited") == 0) {
#pragma acc serial copy(first) async(1)
    first[0] = 1;
    int early = first[0];
    EQUAL(early, 1);
#pragma acc wait
  }
#pragma acc data copy(first, second)
  {
#pragma acc serial async(1)
    first[0] = 1;
    if (is_ordered) acc_wait_async(1, 2);
#pragma acc serial async(2)
    second[0] = first[0];
#pragma acc wait
  }
#else
#pragma omp target data map(first, second)
  {
#pragma omp target nowait depend(out : first[0])
    first[0] = 1;
#pragma omp target nowait depend(in : first[!is_ordered])
    second[0] = first[0];
#pragma omp taskwait
  }
#endif
  EQUAL(second[0], 1);
  return finish();
}
