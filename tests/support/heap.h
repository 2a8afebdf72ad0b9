/* Counts the process's heap allocations, by standing in for the C library's functions. */
#pragma once
#include "check.h"

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

static long allocations;

static inline void *counted(void *block) {
  __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
  return block;
}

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
