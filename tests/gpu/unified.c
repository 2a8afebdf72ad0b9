/* With unified_shared_memory, kernels use the host's own memory. */
#pragma omp requires unified_shared_memory

#include "check.h"

int main(void) {
  int *managed = omp_target_alloc(sizeof *managed, 0), mapped[2] = {1, 2};
  uintptr_t address = 0;
  *managed = 40;
#pragma omp target is_device_ptr(managed) map(mapped, address)
  *managed += mapped[1], address = (uintptr_t)mapped;
  EQUAL(*managed, 42);
  printf("%s\n", address == (uintptr_t)mapped ? "shared" : "copied");
  omp_target_free(managed, 0);
  return finish();
}
