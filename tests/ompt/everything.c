/* Each kind of construct and routine on one device, one after the other, so that two runtimes can be compared. */
#include <omp.h>
#include <stddef.h>

int main(void) {
  int a[4] = {0}, b[6] = {0}, host = omp_get_initial_device();
  size_t volume[] = {2, 1}, origin[] = {0, 0}, extents[] = {2, 2};
  void *memory = omp_target_alloc(sizeof a, 0);
  omp_target_memset(memory, 7, sizeof a, 0);
  omp_target_memcpy_rect(a, memory, sizeof *a, 2, volume, origin, origin, extents, extents, host, 0);
  omp_target_associate_ptr(a, memory, sizeof a, 0, 0);
  omp_target_disassociate_ptr(a, 0);
  omp_target_memcpy_async(memory, a, sizeof a, 0, 0, 0, host, 0, NULL);
#pragma omp taskwait
  omp_target_memset_async(memory, 9, 8, 0, 0, NULL);
#pragma omp taskwait
  omp_target_free(memory, 0);
#pragma omp target data map(tofrom : b)
#pragma omp target teams num_teams(1) map(tofrom : a)
  a[0] = b[0] + 1;
#pragma omp target enter data map(alloc : a) nowait depend(inout : a)
#pragma omp target map(always, to : a) map(tofrom : b) nowait depend(inout : a)
  b[0] = ++a[0];
#pragma omp target update from(a) nowait depend(inout : a)
#pragma omp target exit data map(release : a) nowait depend(inout : a)
#pragma omp taskwait
  return a[0] != 2 || b[0] != 2;
}
