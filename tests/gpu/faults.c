/* The harness makes one kernel fault. The argument says how the program comes to learn of that. */
#include <stdio.h>
#include <string.h>

static int early[64], first[64], second[64];

#ifdef _OPENACC
#include <openacc.h>

int main(int argc, char **argv) {
  const char *how = argc > 1 ? argv[1] : "";
  int other = strcmp(how, "replay") == 0 ? 1 : 2;
#pragma acc enter data create(early, first, second)
#pragma acc parallel loop async(3) // early
  for (int i = 0; i < 64; i++) early[i] = i;
#pragma acc wait
  if (strcmp(how, "replay") == 0) accx_begin_graph(1);
#pragma acc parallel loop async(1) // first
  for (int i = 0; i < 64; i++) first[i] = i;
  if (strcmp(how, "alone") != 0) {
#pragma acc parallel loop async(other) // second
    for (int i = 0; i < 64; i++) second[i] = i;
  }
  if (strcmp(how, "replay") == 0) accx_replay_graph(accx_end_graph(1), 1);
#pragma acc wait(1) // wait
  puts("went on");
}
#else
int main(void) {
#pragma omp target map(early)        // early region
  early[0] = 1;
#pragma omp target map(first) nowait // deferred region
  first[0] = 1;
#pragma omp taskwait
#pragma omp target map(second)
  second[0] = 1;
  puts("went on");
}
#endif
