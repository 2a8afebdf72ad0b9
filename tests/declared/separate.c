/* Each device has its own copy of a declared variable. With an argument, it deletes its own file first, and forks. */
#include "either.h"
#include <execinfo.h>
#include <sys/wait.h>
#include <unistd.h>

int table[5] = {1, 2, 3};
char large[1 << 29];
DECLARE(table, large)

static int started;
static int ordinary[8];

__attribute__((constructor)) static void start(void) { printf("started %d\n", ++started); }
__attribute__((destructor)) static void end(void) { puts("ended"); }

ROUTINE __attribute__((noinline)) static int add(int index, int amount) { return table[index] += amount; }

__attribute__((cold, noinline)) static int rarely(void) { return table[2]; }

__attribute__((noinline)) static int choose(int choice) {
  switch (choice) {
  case 0:
    return add(0, 0) + 1;
  case 1:
    return add(1, 0) * 3;
  case 2:
    return rarely() + 7;
  case 3:
    return add(3, 0) - 5;
  case 4:
    return add(4, 0) ^ 9;
  case 5:
    return add(2, 0) | 8;
  default:
    return 0;
  }
}

#ifdef _OPENACC
static __thread int per_thread = 4;
__attribute__((noinline)) static int read_per_thread(void) { return per_thread; }
#endif

__attribute__((noinline)) static int count_frames(void) {
  void *frames[64];
  return backtrace(frames, 64);
}

static void values(void) {
  table[0] = 10;
  EQUAL(ON_DEVICE(add(0, 100)), 101); // first kernel
  EQUAL(table[0], 10);
  TO_HOST(table);
  EQUAL(table[0], 101);
  table[1] = 20;
  TO_DEVICE(table);
  table[1] = 0;
  EQUAL(ON_DEVICE(table[1]), 20);
  EQUAL(ON_DEVICE(choose(1) + choose(2)), 70);
  EQUAL(ON_DEVICE(&table[1]), device_address(&table[1]));
  CHECK(PRESENT(table) && PRESENT(large) && !PRESENT(ordinary));
}

static void devices(void) {
  USE_DEVICE(1);
  EQUAL(ON_DEVICE(add(0, 1)), 2);
  USE_DEVICE(0);
  EQUAL(ON_DEVICE(table[0]), 101);
#ifdef _OPENACC
  acc_shutdown(acc_device_not_host);
  EQUAL(ON_DEVICE(table[0]), 101);
#endif
}

static void child(void) {
  fflush(stdout);
  int status = 1, process = fork();
  if (process == 0) _exit(ON_DEVICE(add(0, 1)) != 102);
  waitpid(process, &status, 0);
  EQUAL(status, 0), EQUAL(ON_DEVICE(table[0]), 101);
}

int main(int argc, char **argv) {
  if (argc > 1) EQUAL(unlink(argv[0]), 0);
  values(), devices();
  if (argc > 1) child();
#ifdef _OPENACC
  per_thread = 5;
  EQUAL(ON_DEVICE(read_per_thread()), 5);
#endif
  CHECK(ON_DEVICE(count_frames()) > 3);
  EQUAL(ON_DEVICE(++large[sizeof large - 1]), 1), EQUAL(large[sizeof large - 1], 0);
  // Without gcc's table, only an update shows that a variable is declared.
  if (argc > 2) {
    TO_HOST(large);
  }
  return conclude_for(table);
}
