/* A program without OpenMP that opens gcc's part as Python would, twice. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
  int values[4] = {0};
  /* Another library that is there first, and whose regions run too if it has any. */
  void *other = count > 2 ? dlsym(dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL), "add_one") : NULL;
  if (other) ((int (*)(int *, int, int))other)(values, 4, 0);
  for (int device = 1; device < 3 && count > 1; device++) {
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    int right = ((int (*)(int *, int, int))dlsym(library, "add_one"))(values, 4, device);
    printf("%d %d\n", right, values[3]);
    dlclose(library);
  }
}
