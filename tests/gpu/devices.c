/* Every device has its own number and variables, and memory goes from each to the next. */
#include "check.h"

enum { COUNT = 32, MOST_DEVICES = 64 };

#pragma omp begin declare target
int visits;
#pragma omp end declare target

int main(void) {
  /* Without a device, this stops the program and says why. */
#pragma omp target
  ;
  int devices = omp_get_num_devices(), values[COUNT] = {0}, *buffers[MOST_DEVICES];
  printf("%d devices\n", devices);
  for (int device = 0; device < devices; device++) {
    int *buffer = buffers[device] = omp_target_alloc(sizeof values, device), seen[4] = {0};
    if (!buffer) return 1;
    const int *source = device == 0 ? values : buffers[device - 1];
    EQUAL(omp_target_memcpy(buffer, source, sizeof values, 0, 0, device, device == 0 ? HOST : device - 1), 0);
#pragma omp target device(device) is_device_ptr(buffer) map(seen)
    {
      seen[0] = omp_get_device_num(), seen[1] = omp_is_initial_device(), seen[2] = ++visits;
      buffer[COUNT - 1] += 10;
    }
    EQUAL(seen[0], device), EQUAL(seen[1], 0), EQUAL(seen[2], 1);
  }
  EQUAL(omp_target_memcpy(values, buffers[devices - 1], sizeof values, 0, 0, HOST, devices - 1), 0);
  EQUAL(values[COUNT - 1], 10 * devices);
  for (int device = 0; device < devices; device++) omp_target_free(buffers[device], device);
  return finish();
}
