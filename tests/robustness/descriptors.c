/* A host without OpenMP or OpenACC that is rough with descriptors. Its arguments are a folder of plugins called 0, 1
   and so on, and their number. */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LIMIT = 48 };

static void *use(const char *folder, long number) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%ld", folder, number);
  void *library = dlopen(path, RTLD_NOW);
  if (!library) abort();
  for (int device = 0; device < 4; device++) EQUAL(((int (*)(int, int))dlsym(library, "plugin_add"))(7, device), 8);
  return library;
}

static int count_open(int from, int to) {
  int count = 0;
  for (int number = from; number < to; number++) count += fcntl(number, F_GETFD) != -1;
  return count;
}

int main(int argc, char **argv) {
  closefrom(3);
  EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);

  int output = dup(1), errors = dup(2);
  close(0), close(1), close(2);
  void *first = use(argv[1], 0);
  int taken = count_open(0, 3);
  dup2(output, 1), dup2(errors, 2), open("/dev/null", O_RDONLY);
  EQUAL(taken, 0);

  closefrom(3);
  while (open("/dev/null", O_RDONLY) < LIMIT / 2 - 1) continue;
  dlclose(first);
  EQUAL(count_open(0, LIMIT), LIMIT / 2);

  for (long number = 0; number < strtol(argv[argc - 1], NULL, 10); number++) use(argv[1], number);
  CHECK(count_open(LIMIT / 2, LIMIT) <= LIMIT / 16);
  return conclude("__tgt_target_kernel");
}
