/* Labels, for either language. An upload's size tells its call. */
#define _GNU_SOURCE
#include "directives.h"
#include <offload-label.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef _OPENACC
#define ALLOCATE(n) acc_malloc(n)
#define FREE(p) acc_free(p)
#define COPY_IN(to, from, n) acc_memcpy_to_device(to, from, n)
#else
#define ALLOCATE(n) omp_target_alloc(n, 0)
#define FREE(p) omp_target_free(p, 0)
#define COPY_IN(to, from, n) omp_target_memcpy(to, from, n, 0, 0, 0, HOST)
#endif

enum { BYTES = 1000 }; // NOLINT(performance-enum-size): C has no base types

__attribute__((noinline)) static void push(const char *p, int n) {
  ENTER(TO(p [0:n]))
  EXIT(RELEASE(p [0:n]))
}

static void on_the_heap(void) {
  char *block = calloc(BYTES, 1), text[] = "density";
  push(block, 101);
  offload_label(block + 100, 800, text);
  text[0] = 'X';
  push(block + 150, 102);
  push(block + 50, 103);
  offload_label(block + 400, 200, "two\nlines ");
  push(block + 400, 104);
  push(block + 150, 105);
  offload_label(block + 500, 0, NULL);
  push(block + 400, 106);

  offload_label(block + 100, 800, "freed");
  volatile uintptr_t address = (uintptr_t)block;
  if (fork() == 0) free(block), _exit(0);
  wait(NULL);
  free(block);
  block = malloc(BYTES);
  EQUAL((uintptr_t)block, address);
  push(memset(block + 100, 0, 107), 107);
  free(block);
}

static void in_a_mapping(void) {
  char *page = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  offload_label(page, BYTES, "mapped");
  push(page, 201);
  munmap(page, BYTES);
  push(mmap(page, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), 202);
  offload_label(page, BYTES, "moved");
  char *elsewhere = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EQUAL(mremap(page, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere, 1);
  push(mmap(page, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), 203);
}

__attribute__((noinline)) static void on_the_stack(const char *label, int n) {
  char local[BYTES] = {0};
  if (label) offload_label(local, sizeof local, label);
  push(local, n);
}

static void on_the_device(void) {
  static char staging[BYTES];
  char *block = ALLOCATE(BYTES);
  offload_label(staging, BYTES, "staging");
  offload_label(block, BYTES, "workspace");
  COPY_IN(block + 8, staging, 401);
  FREE(block);
  char *again = ALLOCATE(BYTES);
  CHECK(again == block);
  COPY_IN(again, staging, 402);
  FREE(again);
}

static void many(int count) {
  char *cells = calloc(count, 512), text[32];
  for (int cell = 0; cell < count; cell++) {
    snprintf(text, sizeof text, "cell %d", cell);
    offload_label(cells + 512L * cell, 512, text);
  }
  push(cells + 512L * 777, 501);
  free(cells);
}

int main(int argc, char **argv) {
  on_the_heap();
  in_a_mapping();
  on_the_stack("local", 301);
  on_the_stack(NULL, 302);
  on_the_device();
  many(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000);
  return finish();
}
