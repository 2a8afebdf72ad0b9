/* Wraps dlsym as Nsight Systems does, after which RTLD_NEXT means the same for every caller. */
#define _GNU_SOURCE
#include <dlfcn.h>

void *dlsym(void *handle, const char *name) {
  void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  void *volatile address = real(handle, name);
  return address;
}
