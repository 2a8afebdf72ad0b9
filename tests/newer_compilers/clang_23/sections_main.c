/* Passes its first argument, a scene, to each of the functions that the others name. */
#include "check.h"

int main(int argc, char **argv) {
  for (int at = 2; at < argc; at++) {
    int (*function)(const char *, int) = (int (*)(const char *, int))dlsym(RTLD_DEFAULT, argv[at]);
    EQUAL(function(argv[1], 2), 0);
  }
  return finish();
}
