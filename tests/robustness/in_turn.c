/* Opens plugins called 0, 1 and so on in the folder that is its first argument, and uses each at once. The last ones
   must cost about as much as early ones, counted in allocated memory, which unlike time is the same in every run. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"

static long cost;

// NOLINTBEGIN(bugprone-reserved-identifier): the C library's own name.
void *__libc_malloc(size_t bytes);
// NOLINTEND(bugprone-reserved-identifier)

void *malloc(size_t bytes) {
  __atomic_fetch_add(&cost, 1 + (long)bytes / 64, __ATOMIC_RELAXED);
  return __libc_malloc(bytes);
}

static long use(const char *folder, long from, long to) {
  long before = cost;
  for (long number = from; number < to; number++) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%ld", folder, number);
    void *library = dlopen(path, RTLD_NOW);
    if (!library) abort();
    EQUAL(((int (*)(int, int))dlsym(library, "plugin_add"))(7, 0), 8);
  }
  return cost - before;
}

int main(int argc, char **argv) {
  long count = strtol(argv[argc - 1], NULL, 10), tenth = count / 10;
  use(argv[1], 0, tenth);
  long early = use(argv[1], tenth, 2 * tenth);
  use(argv[1], 2 * tenth, count - tenth);
  long late = use(argv[1], count - tenth, count);
  printf("early %ld, late %ld\n", early, late);
  CHECK(late < 2 * early);
  return conclude("__tgt_target_kernel");
}
