/* Uses a plugin whose variable is not declared, closes it, and uses another whose variable is. The loader gives the
   second the addresses of the first. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"

static int use(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  int result = ((int (*)(int, int))dlsym(library, "plugin_add"))(7, 0);
  dlclose(library);
  return result;
}

int main(int argc, char **argv) {
  EQUAL(use(argv[1]), -1);
  EQUAL(use(argv[argc - 1]), 8);
  return conclude("GOACC_parallel_keyed");
}
