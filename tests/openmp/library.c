/* A shared library with an image, a variable and a region of its own. */
static int calls;
#pragma omp declare target enter(calls)

/* Adds to the device's copy of *value, and gives how often this load of the library has done so. */
int add_on_device(int *value) {
  int count = 0;
#pragma omp target map(value[0 : 1]) map(from : count)
  {
    *value += 10;
    count = ++calls;
  }
  return count;
}

/* This also runs at the end of the process, when the library has unregistered its image. */
__attribute__((destructor)) static void offload_late(void) {
#pragma omp target
  calls = 0;
}
