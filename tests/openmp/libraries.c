/* Shares data with a linked library, and with one that is opened, closed and opened again. */
#include "check.h"

int add_on_device(int *value);

static int late[8];

/* This runs after the executable has unregistered its image. */
__attribute__((destructor)) static void offload_late(void) {
#pragma omp target
  late[0]++;
#pragma omp target exit data map(from : late)
  printf("late: %d\n", late[0]);
}

int main(int argc, char **argv) {
  int value = 1;
#pragma omp target enter data map(to : late)
#pragma omp target data map(value)
  {
    EQUAL(add_on_device(&value), 1), EQUAL(add_on_device(&value), 2);
    for (int round = 0; round < 3; round++) {
      void *library = dlopen(argv[1], RTLD_NOW);
      int (*opened)(int *) = (int (*)(int *))dlsym(library, "add_on_device");
      EQUAL(opened(&value), 1), EQUAL(opened(&value), 2);
      EQUAL(dlclose(library), 0);
    }
#pragma omp target map(value)
    value++;
    EQUAL(value, 1);
  }
  EQUAL(value, 82);
  return finish();
}
