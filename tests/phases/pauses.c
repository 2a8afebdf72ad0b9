/* Pauses the recording, for OpenMP or for OpenACC. The argument names a scene. */
#include "check.h"
#include <pthread.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-macro-parentheses): they are list items
#ifdef _OPENACC
__attribute__((weak)) int omp_control_tool(int, int, void *);
#define KERNEL(array) _Pragma(TEXT(acc serial copy(array)))
#define LATER(array) _Pragma(TEXT(acc serial copy(array) async(1)))
#define ENTER(array) _Pragma(TEXT(acc enter data copyin(array)))
#define LEAVE(array) _Pragma(TEXT(acc exit data delete(array)))
#define WAIT _Pragma("acc wait")
#else
#define KERNEL(array) _Pragma(TEXT(omp target map(array)))
#define LATER(array) _Pragma(TEXT(omp target map(array) nowait depend(inout : array)))
#define ENTER(array) _Pragma(TEXT(omp target enter data map(to : array)))
#define LEAVE(array) _Pragma(TEXT(omp target exit data map(delete : array)))
#define WAIT _Pragma("omp taskwait")
#endif
#define TEXT(...) #__VA_ARGS__
// NOLINTEND(bugprone-macro-parentheses)

enum { START = 1, PAUSE, FLUSH, END, SUCCESS = 0, IGNORED = 1 };

static int control(int command) { return omp_control_tool(command, 0, NULL); }

static void kernels(int count) {
  int cells[4] = {0};
  for (int index = 0; index < count; index++) {
    KERNEL(cells)
    cells[0]++;
  }
  EQUAL(cells[0], count);
}

/* The counts are powers of two, so their sum says which were recorded. */
static void commands(void) {
  EQUAL(control(PAUSE), SUCCESS);
  kernels(1);
  EQUAL(control(START), SUCCESS);
  kernels(2);
  EQUAL(control(FLUSH), SUCCESS);
  EQUAL(control(START), SUCCESS);
  kernels(4);
  EQUAL(control(PAUSE), SUCCESS);
  EQUAL(control(PAUSE), SUCCESS);
  kernels(8);
  EQUAL(control(START), SUCCESS);
#ifndef _OPENACC
  CHECK(omp_get_max_threads() > 0); /* Until this or a parallel region, libomp passes no command on. */
#endif
  EQUAL(control(64), IGNORED);
  kernels(16);
  EQUAL(control(END), SUCCESS);
  EQUAL(control(START), IGNORED);
  kernels(32);
}

static void memory(void) {
  char early[1000] = {0}, kept[200] = {0}, brief[50000] = {0}, last[30] = {0};
  ENTER(early)
  control(PAUSE);
  ENTER(kept) ENTER(brief) LEAVE(brief) LEAVE(early) control(START);
  KERNEL(kept)
  kept[0]++;
  ENTER(early)
  control(PAUSE);
  LEAVE(early) ENTER(last)
}

/* A CPU device's kernel can follow the address of a host variable. */
static int is_open, has_begun;

static void held_kernel(void) {
  static int cells[4];
  volatile uintptr_t open = (uintptr_t)&is_open, begun = (uintptr_t)&has_begun;
  is_open = has_begun = 0;
  LATER(cells) {
    *(volatile int *)begun = 1;                // NOLINT(performance-no-int-to-ptr)
    while (!*(volatile int *)open) cells[0]++; // NOLINT(performance-no-int-to-ptr)
  }
  while (!__atomic_load_n(&has_begun, __ATOMIC_ACQUIRE)) usleep(100);
}

/* One kernel runs into a pause, and then one out of it, with many more waiting behind it. */
static void straddle(void) {
  held_kernel();
  control(PAUSE);
  __atomic_store_n(&is_open, 1, __ATOMIC_RELEASE);
  WAIT held_kernel();
#ifdef _OPENACC
  int cells[4] = {0};
  for (int index = 0; index < 600; index++) {
    LATER(cells)
    cells[0]++;
  }
#endif
  control(START);
  __atomic_store_n(&is_open, 1, __ATOMIC_RELEASE);
  WAIT
}

/* Lets the second in `--delay 1` or `--duration 1` pass. */
static void timed(void) {
  kernels(1);
  usleep(1100 * 1000);
  kernels(2);
}

static void late_start(void) {
  kernels(1);
  usleep(300 * 1000);
  control(START);
  kernels(2);
  usleep(300 * 1000);
  kernels(4);
}

static void *open_soon(void *unused) {
  usleep(300 * 1000);
  __atomic_store_n(&is_open, 1, __ATOMIC_RELEASE);
  return unused;
}

/* The runtime ends while the kernel runs. libomp then waits for it. */
static void leaves(void) {
  pthread_t thread;
  held_kernel();
  pthread_create(&thread, NULL, open_soon, NULL);
}

static void plain(void) { kernels(1); }

int main(int count, char **arguments) {
  struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {{"commands", commands},     {"memory", memory}, {"straddle", straddle}, {"timed", timed},
                {"late_start", late_start}, {"plain", plain},   {"leaves", leaves}};
  for (size_t index = 0; index < sizeof scenes / sizeof *scenes; index++)
    if (!strcmp(arguments[1], scenes[index].name)) scenes[index].play();
  return conclude("__tgt_target_kernel");
}
