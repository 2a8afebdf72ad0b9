/* Makes the mistake that its argument names. The harness finds the line of each by the name in its comment. */
#include "check.h"

void GOACC_parallel_keyed(int flags, void (*kernel)(void *), size_t count, void **, size_t *, unsigned short *, ...);

static void nothing(void *arguments) {}

// NOLINTBEGIN(bugprone-branch-clone): the branches differ in directives that the linter does not read.
int main(int argc, char **argv) {
  const char *mistake = argv[1];
  int numbers[16] = {0};
  void *addresses[] = {numbers};
  size_t sizes[] = {sizeof numbers};
  unsigned short kinds[] = {0x2e};
  printf("device %d of type %d\n", acc_get_device_num(acc_device_current), acc_get_device_type());
  if (strcmp(mistake, "present") == 0) {
#pragma acc parallel present(numbers) // present
    numbers[0] = 1;
  } else if (strcmp(mistake, "update") == 0) {
#pragma acc update self(numbers[2 : 2]) // update
  } else if (strcmp(mistake, "partly") == 0) {
#pragma acc enter data copyin(numbers[0 : 4])
#pragma acc enter data copyin(numbers[2 : 4]) // partly
  } else if (strcmp(mistake, "negative") == 0) {
#pragma acc enter data copyin(numbers[0 : -argc]) // negative
  } else if (strcmp(mistake, "queue") == 0) {
#pragma acc parallel async(-5 - argc) // queue
    numbers[0] = 1;
  } else if (strcmp(mistake, "kind") == 0) {
    GOACC_parallel_keyed(-1, nothing, 1, addresses, sizes, kinds, 0); // kind
  } else if (strcmp(mistake, "tag") == 0) {
    GOACC_parallel_keyed(-1, nothing, 0, NULL, NULL, NULL, 7 << 28, 0); // tag
  } else if (strcmp(mistake, "flags") == 0) {
    GOACC_parallel_keyed(~4, nothing, 0, NULL, NULL, NULL, 0); // flags
  } else if (strcmp(mistake, "number") == 0) {
    acc_set_device_num(4, acc_device_not_host); // number
  } else if (strcmp(mistake, "type") == 0) {
    acc_init(acc_device_nvidia); // type
  } else if (strcmp(mistake, "free") == 0) {
    acc_free(numbers); // free
  } else if (strcmp(mistake, "mapped") == 0) {
    acc_map_data(numbers, acc_malloc(sizeof numbers), sizeof numbers);
    acc_free(acc_deviceptr(numbers)); // mapped
  } else if (strcmp(mistake, "none") == 0) {
#pragma acc parallel copyin(numbers)
    numbers[0] = 1;
    printf("shared %d\n", numbers[0]);
  }
  return 0;
}
// NOLINTEND(bugprone-branch-clone)
