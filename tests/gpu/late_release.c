/* A library whose destructor only gives memory back, which is harmless even if the driver has ended. */
#include "check.h"

#ifdef LIBRARY
static int data[16], queued[16];
static void *block;

void use(void) {
#ifdef _OPENACC
  block = acc_malloc(sizeof data);
#pragma acc enter data copyin(data)
#pragma acc enter data copyin(queued) async(1)
#pragma acc wait
#else
  block = omp_target_alloc(sizeof data, 0);
#pragma omp target enter data map(to : data, queued)
#endif
  EQUAL(finish(), 0);
}

__attribute__((destructor)) static void release(void) {
#ifdef _OPENACC
  acc_free(block);
#pragma acc exit data delete(data)
#pragma acc exit data delete(queued) async(1)
#pragma acc wait
#else
  omp_target_free(block, 0);
#pragma omp target exit data map(delete : data, queued)
#endif
  puts("released");
}
#else
int main(int argc, char **argv) {
  if (argc > 1) ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "use"))();
  return 0;
}
#endif
