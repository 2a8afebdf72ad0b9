/* Says which runtime has its regions and routines. Its argument is something to do first. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

void GOMP_offload_register_ver(unsigned version, const void *host_table, int kind, const void *image);
void GOMP_target_enter_exit_data(int device, size_t count, void **addresses, size_t *sizes, unsigned short *kinds,
                                 unsigned flags, void **dependences);

int main(int count, char **arguments) {
  int copy = 0, initial = 0;
  const char *first = count > 1 ? arguments[1] : "";
  if (strcmp(first, "register_for_amd") == 0) {
    static const void *const empty[8];
    GOMP_offload_register_ver(0x10002, empty, 8, empty);
  } else if (strcmp(first, "use_a_new_kind") == 0) {
    GOMP_target_enter_exit_data(-1, 1, (void *[]){&copy}, (size_t[]){4}, (unsigned short[]){0x7b}, 0, NULL);
  }
#pragma omp target data map(to : copy)
#pragma omp target map(to : copy) map(from : initial)
  copy = 1, initial = omp_is_initial_device();
  printf("%d devices, initial %d, shared %d, present %d\n", omp_get_num_devices(), initial, copy,
         omp_target_is_present(&copy, 0));
}
