/* Counts the process's heap allocations, by standing in for the C library's functions. */
#pragma once
#include "check.h"

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

static long allocations;

/* Only calls from these addresses count. */
static uintptr_t first_caller, last_caller = UINTPTR_MAX;

static inline void *count_for(uintptr_t caller, void *block) {
  if (first_caller <= caller && caller <= last_caller) __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
  return block;
}

#define counted(block) count_for((uintptr_t)__builtin_return_address(0), block)

void *malloc(size_t bytes) { return counted(__libc_malloc(bytes)); }
void *calloc(size_t count, size_t bytes) { return counted(__libc_calloc(count, bytes)); }
void *realloc(void *block, size_t bytes) { return counted(__libc_realloc(block, bytes)); }
int posix_memalign(void **block, size_t alignment, size_t bytes) {
  return (*block = counted(__libc_memalign(alignment, bytes))) == NULL;
}

/* How many allocations a thousand runs of `work` make, once it has run a few times. */
static inline long allocations_in(void (*work)(void)) {
  for (int i = 0; i < 3; i++) work();
  long before = allocations;
  for (int i = 0; i < 1000; i++) work();
  return allocations - before;
}
