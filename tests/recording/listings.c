/* Prints the rank of a process that lists the current folder. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

DIR *opendir(const char *name) {
  DIR *(*real)(const char *) = dlsym(RTLD_NEXT, "opendir");
  if (strcmp(name, ".") == 0) dprintf(1, "%s\n", getenv("PMI_RANK"));
  return real(name);
}
