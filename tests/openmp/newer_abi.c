/* Makes the calls that a compiler newer than the runtime might. The argument says which. */
#include "check.h"

struct arguments {
  uint32_t version, count;
  void **bases, **begins;
  int64_t *sizes, *types;
  void *names, *mappers;
  uint64_t trips, flags;
  uint32_t geometry[7];
};
int __tgt_target_kernel(void *location, int64_t device, int32_t teams, int32_t threads, void *id, struct arguments *);
void __tgt_target_data_begin(int64_t device, int32_t count, void **bases, void **begins, int64_t *, int64_t *types);

extern const struct {
  uint64_t reserved[2];
  void *address;
} __start_llvm_offload_entries[];

#ifdef COMMENT
/* Leaves a compiler's name in the executable, and in an image that can have one. */
void sign(void) {
#pragma omp target
  {
#ifndef __NVPTX__
    __asm__ volatile(".ident \"" COMMENT "\"");
#endif
  }
}
#endif

int main(int argc, char **argv) {
  void *addresses[] = {&argc};
  int64_t sizes[] = {sizeof argc}, environment[] = {0x120}, unknown[] = {0x10001};
  struct arguments arguments = {5, 1, addresses, addresses, sizes, environment};
  if (strcmp(argv[1], "region") == 0) return finish();
  if (strcmp(argv[1], "map") == 0) __tgt_target_data_begin(0, 1, addresses, addresses, sizes, unknown);
  if (strcmp(argv[1], "flags") == 0) arguments.flags = 0x100;
  if (strcmp(argv[1], "version 4") == 0) arguments.version = 4;
  if (strcmp(argv[1], "version 6") == 0) arguments.version = 6;
  return __tgt_target_kernel(NULL, 0, -1, 0, __start_llvm_offload_entries[0].address, &arguments) == 0 ? 2 : 0;
}
