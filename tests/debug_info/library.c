// Two builds differ only in their line numbers. With HOST, it is the program that loads them.
#ifdef HOST
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef void Work(int is_wrong);

// Calls the first library, and puts the second in its place: after closing it, or while it is loaded.
int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW);
  Work *work = (Work *)dlsym(library, "work");
  int closes = argc > 3 && strcmp(argv[3], "close") == 0;
  if (closes) {
    work(0);
    dlclose(library);
  }
  if (rename(argv[2], argv[1]) != 0) return 2;
  if (closes && (Work *)dlsym(dlopen(argv[1], RTLD_NOW), "work") != work) return 3;
  work(1);
}
#else
void work(int is_wrong) {
  double data[8] = {0};
  if (!is_wrong) {
#pragma acc enter data create(data)
  }
#ifndef LINE
#define LINE 1
#endif
#line LINE
#pragma acc update self(data)
#pragma acc exit data delete(data)
}
#endif
