/* An ordinary OpenMP program: y = a x + y, twice, with the arrays kept on the device in between. */
#include <omp.h>
#include <stdio.h>

enum { N = 1000 };

int main(void) {
  float x[N], y[N];
  int device = -1;
  for (int i = 0; i < N; i++) {
    x[i] = (float)i;
    y[i] = 1;
  }

#pragma omp target data map(to : x) map(tofrom : y)
  for (int step = 0; step < 2; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) y[i] += 2 * x[i];
  }

#pragma omp target map(from : device)
  device = omp_get_device_num();

  printf("y[10] = %g, computed on device %d of %d\n", y[10], device, omp_get_num_devices());
  return 0;
}
