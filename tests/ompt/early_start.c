/* A library that starts libomp, and so the tool, in a constructor that runs before the runtime's. */
#include <omp.h>

__attribute__((constructor)) static void start(void) { omp_get_max_threads(); }
