/* The first use of OpenMP is on 64 KiB of stack: a thread's, or with the argument "fiber" one from makecontext. */
#include "check.h"
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 64 << 10, GUARD_BYTES = 1 << 20, LENGTH = 64 };

typedef struct {
  int *cells;
} grid;
#pragma omp declare mapper(grid g) map(g, g.cells[0 : LENGTH])

static int data[LENGTH];
static ucontext_t scheduler, fibers[2];
static int current;

static void yield(void) {
  if (fibers[current].uc_link) swapcontext(&fibers[current], &scheduler);
}

static void work(void) {
  grid whole = {data};
#pragma omp target data map(data)
  {
    yield();
#pragma omp target map(whole)
    whole.cells[0]++;
    yield();
#pragma omp target teams distribute parallel for
    for (int i = 0; i < LENGTH; i++) data[i]++;
#pragma omp target nowait
    data[1]++;
#pragma omp taskwait
#pragma omp target update from(data[0 : 8 : 2])
    yield();
  }
  omp_target_free(omp_target_alloc(64, 1), 1);
}

static void *work_on_thread(void *unused) {
  work();
  return unused;
}

static char *guarded_stack(void) {
  char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EQUAL(mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE), 0);
  return guard + GUARD_BYTES;
}

/* Their data regions overlap in time. */
static void run_two_fibers(void) {
  for (int i = 0; i < 2; i++) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack = (stack_t){.ss_sp = guarded_stack(), .ss_size = STACK_BYTES};
    fibers[i].uc_link = &scheduler;
    makecontext(&fibers[i], work, 0);
  }
  for (int turn = 0; turn < 8; turn++) swapcontext(&scheduler, &fibers[current = turn % 2]);
}

static void run_two_threads(void) {
  for (int i = 0; i < 2; i++) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, guarded_stack(), STACK_BYTES);
    EQUAL(pthread_create(&thread, &attributes, work_on_thread, NULL), 0);
    pthread_join(thread, NULL);
  }
}

int main(int argc, char **argv) {
  strcmp(argv[argc - 1], "fiber") == 0 ? run_two_fibers() : run_two_threads();
  EQUAL(data[0], 4), EQUAL(data[1], 4), EQUAL(data[2], 2);
  return finish();
}
