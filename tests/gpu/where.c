/* Says where a region runs. The argument is how many bytes it maps. */
#include "check.h"

int main(int argc, char **argv) {
  size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 16;
  char *buffer = calloc(size, 1);
  int is_host = -1;
#pragma omp target map(buffer[0 : size], is_host) // region
  buffer[0] = 7, is_host = omp_is_initial_device();
  printf("%d devices, ran on %s, got %d\n", omp_get_num_devices(), is_host ? "the host" : "a device", buffer[0]);
  free(buffer);
  return 0;
}
