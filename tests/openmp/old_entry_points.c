/* Calls the entry points that older compilers use, and those that no compiler calls. Needs clang 22's entry table. */
#include "check.h"

enum { TO = 1, FROM = 2, PARAMETER = 0x20 };

#define MAPS int32_t count, void **bases, void **begins, int64_t *sizes, int64_t *types
void __tgt_target_data_begin(int64_t device, MAPS);
void __tgt_target_data_update_nowait(int64_t device, MAPS, int32_t, void *, int32_t, void *);
void __tgt_target_data_end(int64_t device, MAPS);
int __tgt_target(int64_t device, void *region, MAPS);
int __tgt_target_teams_mapper(void *location, int64_t device, void *region, MAPS, void **, void **, int32_t, int32_t);
int __tgt_print_device_info(int64_t device);
void __tgt_init_all_rtls(void), ompx_dump_mapping_tables(void);
void *__tgt_interop_get(void *location, int32_t type, int64_t device, int32_t, void *, void *context, void *);
int __tgt_interop_use60(void *location, void *object, void *context, void *);
int __tgt_interop_release(void *location, void *object, void *context, void *);
int ompx_interop_add_completion_callback(void *object, void (*callback)(void *, void *), void *data);

extern const struct entry {
  uint64_t reserved[2];
  void *address;
  const char *name;
  uint64_t rest[3];
} __start_llvm_offload_entries[], __stop_llvm_offload_entries[];

void increment(int *value) {
#pragma omp target map(value[0 : 1])
  ++*value;
}

static void count_call(void *object, void *calls) { ++*(int *)calls; }

int main(void) {
  void *region = NULL;
  for (const struct entry *entry = __start_llvm_offload_entries; entry != __stop_llvm_offload_entries; entry++)
    if (strstr(entry->name, "_increment_")) region = entry->address;

  /* These forms pass no launch environment, which a kernel of today expects first. So it is passed as an item. */
  int value = 1;
  void *addresses[] = {&value, &value};
  int64_t sizes[] = {sizeof value, sizeof value}, to[] = {TO}, from[] = {FROM}, parameters[] = {PARAMETER, PARAMETER};
  __tgt_init_all_rtls();
  __tgt_target_data_begin(1, 1, addresses, addresses, sizes, to);
  EQUAL(__tgt_target(1, region, 2, addresses, addresses, sizes, parameters), 0);
  EQUAL(value, 1);
  __tgt_target_data_update_nowait(1, 1, addresses, addresses, sizes, from, 0, NULL, 0, NULL);
  EQUAL(value, 2);
  EQUAL(__tgt_target_teams_mapper(NULL, 1, region, 2, addresses, addresses, sizes, parameters, NULL, NULL, 2, 2), 0);
  ompx_dump_mapping_tables();
  __tgt_target_data_end(1, 1, addresses, addresses, sizes, from);
  EQUAL(value, 3), EQUAL(__tgt_print_device_info(1), 1);

  int calls = 0;
  uint32_t context[3] = {0};
  void *object = __tgt_interop_get(NULL, 2, 0, 0, NULL, context, NULL);
  EQUAL(ompx_interop_add_completion_callback(object, count_call, &calls), 0);
  EQUAL(__tgt_interop_use60(NULL, object, context, NULL), 0), EQUAL(calls, 1);
  EQUAL(__tgt_interop_release(NULL, object, context, NULL), 0), EQUAL(calls, 1);
  return finish();
}
