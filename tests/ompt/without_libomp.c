/* A program for gcc that has no OpenMP runtime but this one, and uses its device routines on one thread or on four.
 * Given openmp/library.c as a second argument, it then opens that, which brings libomp. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"
#include <pthread.h>

int omp_get_initial_device(void);
void *omp_target_alloc(size_t bytes, int device);
void omp_target_free(void *address, int device);
int omp_target_memcpy(void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset, int to_device,
                      int from_device);

static void *round_trip(void *argument) {
  int device = *(int *)argument, host = omp_get_initial_device(), sent[3] = {1, 2, device}, received[3] = {0};
  void *block = omp_target_alloc(sizeof sent, device);
  EQUAL(omp_target_memcpy(block, sent, sizeof sent, 0, 0, device, host), 0);
  EQUAL(omp_target_memcpy(received, block, sizeof sent, 0, 0, host, device), 0);
  omp_target_free(block, device);
  EQUAL(memcmp(sent, received, sizeof sent), 0);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "threads") == 0) {
    pthread_t threads[4];
    int devices[4] = {0, 1, 2, 3};
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, round_trip, &devices[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  } else {
    round_trip(&(int){0});
  }
  CHECK(!dlsym(RTLD_DEFAULT, "__kmpc_fork_call"));
  if (argc > 2) {
    void *library = dlopen(argv[2], RTLD_NOW);
    int (*add_on_device)(int *) = library ? (int (*)(int *))dlsym(library, "add_on_device") : NULL, value = 1;
    CHECK(add_on_device && add_on_device(&value) == 1 && value == 11);
  }
  return conclude("omp_target_alloc");
}
