/* A program without OpenMP that opens an offloading library, as an interpreter does, and leaves it open. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int value = 1;
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!library) return puts(dlerror());
    int calls = ((int (*)(int *))dlsym(library, "add_on_device"))(&value);
    printf("value %d after %d call\n", value, calls);
    if (round == 0) dlclose(library);
  }
  return 0;
}
