/* OpenACC's routines, which have no list items. storage.c explains the comments. */
#include <openacc.h>
#include <stdlib.h>

__attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes): it is for gcc
void upload(double *argument, size_t bytes) {
  // MOVES ~argument 24
  acc_update_device(argument, bytes);
  asm volatile("");
}

int main(int count, char **arguments) {
  double *heap = calloc(10, 8), stack[11] = {0}, *twice = calloc(12, 8), *volatile alias = twice;
  double *volatile list[2] = {heap, calloc(13, 8)};
  // MOVES ~heap 80, stack 88, ? 96, ? 104
  acc_copyin(heap, 80);
  acc_copyin(stack, sizeof stack);
  acc_copyin(alias, 96);
  acc_copyin(list[1], 104);
  upload(heap, 24);
  upload(stack, 24);
  // MOVES ~heap 40, ? 48
  for (int index = 0; index <= count; index++) acc_update_self(list[index], 40 + 8 * index);
  asm volatile("" : : "r"(heap), "r"(twice));
}
