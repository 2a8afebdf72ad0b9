/* Maps read-only memory in both directions, in either language. The argument, if any, is constants_library.c. */
#include "directives.h"
#include <signal.h>
#include <sys/mman.h>

#ifdef _OPENACC
#define LATER async(1)
#define WAIT DIRECTIVE(acc wait)
#define DOWNLOAD_LATER(...) DIRECTIVE(acc update self(__VA_ARGS__) async(1))
#else
#define LATER nowait
#define WAIT DIRECTIVE(omp taskwait)
#define DOWNLOAD_LATER(...) DIRECTIVE(omp target update from(__VA_ARGS__) nowait)
#endif

enum { COUNT = 16, PAGE = 4096, INTS_IN_PAGE = PAGE / sizeof(int) };

static const int table[COUNT] = {7};
/* The loader relocates this one before it protects it. */
static const struct {
  int values[COUNT];
  const int *address;
} relocated = {{7}, table};

/* Each way of copying back must leave `values` alone, and still copy what comes with it. Their first is 7. */
static void copy_back(const int *values) {
  int results[COUNT] = {0};
  KERNEL(TOFROM(values [0:COUNT], results))
  for (int i = 0; i < COUNT; i++) results[i] += values[i];
  KERNEL(TOFROM(values [0:1], results) LATER)
  for (int i = 0; i < 1; i++) results[i] += values[i];
  WAIT EQUAL(results[0], 14);

  ENTER(TO(values [0:COUNT]))
  DOWNLOAD(values [1:2])
  DOWNLOAD_LATER(values [0:COUNT])
  WAIT EXIT(FROM(values [0:COUNT]))
      // This device copy has other bytes than the host's.
      ENTER(ALLOC(values [0:COUNT])) EXIT(FROM(values [0:COUNT]) LATER) WAIT CHECK(!PRESENT(values) && values[0] == 7);
}

static void gets_results(int *values) {
  KERNEL(FROM(values [0:COUNT]))
  for (int i = 0; i < COUNT; i++) values[i] = 7 + i;
  EQUAL(values[COUNT - 1], 6 + COUNT);
}

static int *anonymous(size_t bytes, int rights) {
  return mmap(NULL, bytes, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* The library is likely to be loaded where writable memory was. */
static void in_library(const char *path) {
  enum { PAGES = 64 };
  int *before = anonymous((size_t)PAGES * PAGE, PROT_READ | PROT_WRITE);
  for (size_t page = 0; page < PAGES; page++) gets_results(before + page * INTS_IN_PAGE + 1);
  munmap(before, (size_t)PAGES * PAGE);
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(path, RTLD_NOW);
    copy_back(dlsym(library, "library_table"));
    copy_back(dlsym(library, "library_relocated"));
    gets_results(dlsym(library, "library_variable"));
    dlclose(library);
  }
}

static int *watched;

static void allow_writes(int number) {
  (void)number;
  mprotect(watched, PAGE, PROT_READ | PROT_WRITE); // NOLINT(bugprone-signal-handler): it is a plain system call
}

static void in_mappings(int *pages) {
  pages[0] = 7;
  mprotect(pages, (size_t)2 * PAGE, PROT_READ);
  copy_back(pages);
  mprotect(pages, PAGE, PROT_READ | PROT_WRITE);
  gets_results(pages);
  // A page that is protected only to hear of writes must get them.
  watched = pages + INTS_IN_PAGE;
  signal(SIGSEGV, allow_writes);
  gets_results(watched);
  signal(SIGSEGV, SIG_DFL);
}

int main(int argc, char **argv) {
  copy_back(table);
  copy_back(relocated.values);
  if (argc > 1) {
    int *pages = anonymous((size_t)2 * PAGE, PROT_READ | PROT_WRITE);
    in_library(argv[1]);
    in_mappings(pages);
  }
  return finish();
}
