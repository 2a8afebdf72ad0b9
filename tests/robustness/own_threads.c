// The runtime's threads must not show in a program's life: in its end, its signals or its kernels' stacks. It is for
// either language, and the argument names a part.
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { COUNT = 64 };
static int data[COUNT];

static void add_one(void) {
#ifdef _OPENACC
#pragma acc parallel loop copy(data) async(1)
#else
#pragma omp target map(tofrom : data)
#endif
  for (int i = 0; i < COUNT; i++) data[i]++;
}

static void wait_for_queues(void) {
#ifdef _OPENACC
  acc_wait_all();
#endif
}

static void *add_one_and_end(void *unused) {
  add_one();
  return unused;
}

static int expected;
static pthread_t main_thread;

static void *outlive_main(void *unused) {
  pthread_join(main_thread, NULL);
  add_one();
  wait_for_queues();
  EQUAL(data[COUNT - 1], expected);
  finish();
  add_one();
  return unused;
}

#ifdef _OPENACC
// libomp cannot be used by a thread that has ended, which is where this runs.
static void use_queue_at_exit(void) {
  add_one();
  wait_for_queues();
  if (data[COUNT - 1] != expected + 2) abort();
  acc_shutdown(acc_device_default);
  puts("the exit handler has run");
}
#endif

// The queue serves threads that come and go and main in turns, then a thread that outlives main, and an exit handler.
static void leave_main(int rounds) {
  pthread_t thread;
  for (int round = 0; round < rounds; round++) {
    pthread_create(&thread, NULL, add_one_and_end, NULL);
    pthread_join(thread, NULL);
    if (round % 2) wait_for_queues();
  }
  if (rounds) add_one();
  expected = rounds ? rounds + 2 : 1;
#ifdef _OPENACC
  atexit(use_queue_at_exit);
#endif
  main_thread = pthread_self();
  pthread_create(&thread, NULL, outlive_main, NULL);
  pthread_exit(NULL);
}

// Any thread that had a signal unblocked would end the process with it.
static void read_signals(void) {
  add_one();
  wait_for_queues();
  const int signals[] = {SIGALRM, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGRTMIN + 1};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    sigset_t one, before;
    int taken;
    sigemptyset(&one);
    sigaddset(&one, signals[i]);
    pthread_sigmask(SIG_BLOCK, &one, &before);
    CHECK(!sigismember(&before, signals[i]));
    kill(getpid(), signals[i]);
    sigwait(&one, &taken);
    EQUAL(taken, signals[i]);
  }
}

#ifdef _OPENACC
#pragma acc routine seq
#endif
static int touch_stack(int kibibytes) { // NOLINT(misc-no-recursion)
  volatile char frame[64 << 10];
  frame[0] = 1;
  return kibibytes <= 0 ? 0 : touch_stack(kibibytes - 64) + frame[0];
}

static void use_stack(int mebibytes) {
#ifdef _OPENACC
#pragma acc serial copy(data) firstprivate(mebibytes) async(1)
#else
#pragma omp target map(tofrom : data)
#endif
  data[0] = touch_stack(mebibytes << 10);
  wait_for_queues();
  EQUAL(data[0], mebibytes * 16);
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
  if (strcmp(argv[1], "exit") == 0) leave_main(number);
  if (strcmp(argv[1], "signals") == 0) read_signals();
  if (strcmp(argv[1], "stack") == 0) use_stack(number);
  return finish();
}
