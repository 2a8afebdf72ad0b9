/* The parallel loops, for gcc. Without this runtime, libgomp runs their host fallback. */
#include "loops.h"

int main(int argc, char **argv) {
  require(argc > 1 && loop_named(argv[1]), "the workload's name");
  report("GOMP_target_ext", repeat(loop_named(argv[1]), 256));
  return 0;
}
