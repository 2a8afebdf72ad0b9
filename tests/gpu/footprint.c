/* A repeated construct on a GPU allocates no host memory. The driver's own allocations do not count. */
#include "calls.h"
#include "heap.h"

static long first[64], second[64], grid[16][8], *pointer = second, total;

#ifdef _OPENACC
#define ENTRY_POINT "GOACC_parallel_keyed"
#define DIRECTIVE(openacc, openmp) _Pragma(openacc)
#else
#define ENTRY_POINT "omp_target_alloc"
#define DIRECTIVE(openacc, openmp) _Pragma(openmp)
#endif

static void empty(void) { DIRECTIVE("acc serial", "omp target"); }

static void arrays(void) {
  long *values = pointer;
  DIRECTIVE("acc serial copy(first, total) copyin(values[0 : 64])",
            "omp target map(first, total) map(to : values[0 : 64])")
  total += first[0] + values[0] + 1;
}

static void reduction(void) {
  long sum = 0;
  DIRECTIVE("acc parallel loop reduction(+ : sum)", "omp target teams distribute parallel for reduction(+ : sum)")
  for (int i = 0; i < 64; i++) sum += i;
  total += sum;
}

static void data(void) {
  DIRECTIVE("acc enter data copyin(first, grid)", "omp target enter data map(to : first, grid)");
  DIRECTIVE("acc update device(first[1 : 2])", "omp target update to(first[1 : 2])");
  DIRECTIVE("acc exit data copyout(first, grid)", "omp target exit data map(from : first, grid)");
}

static void private_copy(void) {
  DIRECTIVE("acc serial firstprivate(first) copy(total)", "omp target firstprivate(first) map(total)")
  total += first[0];
}

static void count_only_the_runtimes(void) {
  struct dl_find_object runtime;
  EQUAL(_dl_find_object(dlsym(RTLD_DEFAULT, ENTRY_POINT), &runtime), 0);
  first_caller = (uintptr_t)runtime.dlfo_map_start, last_caller = (uintptr_t)runtime.dlfo_map_end;
  allocations = 0;
}

int main(void) {
  count_only_the_runtimes();
  EQUAL(allocations_in(empty), 0);
  CHECK(allocations > 0);
  EQUAL(allocations_in(arrays), 0);
  EQUAL(allocations_in(reduction), 0);
  EQUAL(allocations_in(data), 0);
  EQUAL(allocations_in(private_copy), 0);
  DIRECTIVE("acc data copy(first, second, total)", "omp target data map(first, second, total)")
  EQUAL(allocations_in(arrays), 0);
  return finish();
}
