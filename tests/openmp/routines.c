/* The device memory routines. */
#include "check.h"

static void copies(void) {
  char text[8] = "abcdefg", back[8] = "-------";
  char *first = omp_target_alloc(8, 0), *second = omp_target_alloc(8, 1), *host = omp_target_alloc(8, HOST);
  EQUAL(omp_target_memcpy(first, text, 6, 2, 1, 0, HOST), 0);
  EQUAL(omp_target_memcpy(second, first, 4, 0, 3, 1, 0), 0);
  CHECK(omp_target_memset(second + 1, 'x', 2, 1) == second + 1);
  EQUAL(omp_target_memcpy(host, second, 4, 0, 0, HOST, 1), 0);
  EQUAL(omp_target_memcpy(back, host, 4, 1, 0, HOST, HOST), 0);
  CHECK(strcmp(back, "-cxxf--") == 0);
  CHECK(omp_target_alloc(0, 0) == NULL);
  omp_target_free(NULL, 0);
  omp_target_free(first, 0), omp_target_free(second, 1), omp_target_free(host, HOST);
}

static void rectangles(void) {
  int source[3][4][5], back[2][2][3], *device = omp_target_alloc(sizeof back, 0);
  for (int i = 0; i < 60; i++) source[i / 20][i / 5 % 4][i % 5] = i;
  size_t volume[] = {2, 2, 3}, origin[] = {0, 0, 0}, offsets[] = {1, 2, 1}, extents[] = {3, 4, 5};
  CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, HOST) >= 3);
  EQUAL(omp_target_memcpy_rect(device, source, sizeof(int), 3, volume, origin, offsets, volume, extents, 0, HOST), 0);
  EQUAL(omp_target_memcpy_rect(back, device, sizeof(int), 3, volume, origin, origin, volume, volume, HOST, 0), 0);
  for (int i = 0; i < 12; i++) EQUAL(back[i / 6][i / 3 % 2][i % 3], source[1 + i / 6][2 + i / 3 % 2][1 + i % 3]);
  omp_target_free(device, 0);
}

static void associations(void) {
  int host[2] = {1, 2}, back = 0, *device = omp_target_alloc(4 * sizeof(int), 0);
  EQUAL(omp_target_associate_ptr(host, device, sizeof host, 2 * sizeof(int), 0), 0);
  CHECK(omp_get_mapped_ptr(host + 1, 0) == device + 3 && omp_get_mapped_ptr(host, 1) == NULL);
  CHECK(omp_get_mapped_ptr(host, HOST) == host && omp_target_is_present(host, HOST));
#pragma omp target map(host)
  host[1] = 9;
  omp_target_memcpy(&back, device, sizeof back, 0, 3 * sizeof(int), HOST, 0);
  EQUAL(back, 9), EQUAL(host[1], 2);
  EQUAL(omp_target_disassociate_ptr(host, 0), 0);
  CHECK(!PRESENT(host));
  omp_target_free(device, 0);
}

static void allocators(void) {
  int *shared = omp_alloc(sizeof(int), llvm_omp_target_shared_mem_alloc);
  *shared = 1;
#pragma omp target is_device_ptr(shared)
  ++*shared;
  EQUAL(*shared, 2);
  omp_free(shared, llvm_omp_target_shared_mem_alloc);
}

int main(void) {
  copies();
  rectangles();
  associations();
  allocators();
  return finish();
}
