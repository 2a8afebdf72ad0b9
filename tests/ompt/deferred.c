/* Each routine, and then everything that can be deferred. The expected logs have these line numbers. */
#include <omp.h>
#include <stddef.h>

int main(void) {
  int a[4] = {0}, host = omp_get_initial_device();
  size_t volume[] = {2, 1}, origin[] = {0, 0}, extents[] = {2, 2};
  void *first = omp_target_alloc(sizeof a, 0), *second = omp_target_alloc(sizeof a, 1);
  omp_target_memset(first, 0, sizeof a, 0);
  omp_target_memcpy(second, first, sizeof a, 0, 0, 1, 0);
  omp_target_memcpy_rect(a, second, sizeof *a, 2, volume, origin, origin, extents, extents, host, 1);
  omp_target_associate_ptr(a, first, sizeof a, 0, 0);
  omp_target_disassociate_ptr(a, 0);
  omp_target_memcpy_async(first, a, sizeof a, 0, 0, 0, host, 0, NULL);
#pragma omp taskwait
  omp_target_memset_async(first, 0, sizeof a, 0, 0, NULL);
#pragma omp taskwait
  omp_target_free(first, 0);
#pragma omp target enter data map(alloc : a) nowait depend(inout : a)
#pragma omp target map(always, to : a) nowait depend(inout : a)
  a[0]++;
#pragma omp target update from(a) nowait depend(inout : a)
#pragma omp target exit data map(release : a) nowait depend(inout : a)
#pragma omp taskwait
  return 0;
}
