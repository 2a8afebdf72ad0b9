/* Opens builds of library.c and user.c, and prints what their functions return. Its arguments are steps: `open PATH`,
   `close`, `replace PATH`, which moves that file over the last one opened, and the name of a function. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"

int main(int argc, char **argv) {
  void *library = NULL;
  const char *path = "";
  for (int index = 1; index < argc; index++) {
    if (!strcmp(argv[index], "open")) {
      library = dlopen(path = argv[++index], RTLD_LAZY);
      CHECK(library);
    } else if (!strcmp(argv[index], "replace")) {
      EQUAL(rename(argv[++index], path), 0);
    } else if (!library) {
      return 1;
    } else if (!strcmp(argv[index], "close")) {
      dlclose(library);
      CHECK(!(library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD)));
    } else {
      printf("%d ", ((int (*)(void))dlsym(library, argv[index]))());
    }
  }
  puts("end");
  return conclude("GOACC_parallel_keyed");
}
