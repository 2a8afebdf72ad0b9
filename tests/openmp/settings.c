/* Prints what the settings have made of a region. */
#include "check.h"
#include <malloc.h>

int main(void) {
  int device = -1, teams = 0, limit = 0, data[4] = {0};
#pragma omp target data map(to : data)
#pragma omp target teams map(from : device, teams, limit)
  if (omp_get_team_num() == 0) {
#pragma omp parallel num_threads(6)
#pragma omp masked
    {
      device = omp_get_device_num() + data[0];
      teams = omp_get_num_teams();
      limit = omp_get_num_threads();
    }
  }
  omp_target_free(omp_target_alloc(1 << 24, 0), 0);
  struct mallinfo2 heap = mallinfo2();
  printf("pooled %d, ", heap.uordblks + heap.hblkhd >= 1 << 24);
  printf("devices %d, device %d, teams %d, limit %d\n", omp_get_num_devices(), device, teams, limit);
  return 0;
}
