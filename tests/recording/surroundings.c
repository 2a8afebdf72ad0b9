/* What a program may do to its own process while it is recorded or checked, in either language. The argument names a
   scene. Each runs kernels before and after. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILES = 24 };
static int counts[8], steps;

static void step(void) {
#ifdef _OPENACC
#pragma acc serial copy(counts)
#else
#pragma omp target map(counts)
#endif
  counts[0]++;
  steps++;
}

static void require(int condition) {
  if (!condition) abort();
}

/* Every number that was ours is now one of the program's files, which must stay open and empty. */
static int files[FILES];
static void files_are_intact(void) {
  struct stat file;
  for (int i = 0; i < FILES; i++) require(fstat(files[i], &file) == 0 && file.st_size == 0);
}

static void reuses_descriptors(void) {
  step();
  closefrom(3);
  for (int i = 0; i < FILES; i++) files[i] = open("own.txt", O_RDWR | O_CREAT, 0600);
  usleep(50000);
  step();
  // A kernel that lasts makes the runtime ask whether its device is still there.
#ifndef _OPENACC
#pragma omp target
  usleep(50000);
#endif
  files_are_intact();
}

static void closes_standard_descriptors(void) {
  int output = dup(STDOUT_FILENO);
  for (int number = 0; number < 3; number++) close(number);
  step();
  for (int number = 0; number < 3; number++) require(fcntl(number, F_GETFD) == -1);
  dup2(output, STDOUT_FILENO);
}

static volatile sig_atomic_t received;
static void receive(int signal) { received++; }

static void expect_once(pid_t target, int number) {
  received = 0;
  signal(number, receive);
  kill(target, number);
  while (!received) usleep(1000);
  // The command passes signals on in the order of their numbers, so a second copy would come before this one.
  signal(SIGRTMAX - 1, receive);
  kill(getppid(), SIGRTMAX - 1);
  while (received < 2) usleep(1000);
  usleep(20000);
  require(received == 2);
}

static void signals(void) {
  require(getsid(0) == getppid());
  step();
  expect_once(0, SIGUSR1);
  expect_once(getppid(), SIGUSR1);
  expect_once(0, SIGALRM);
  expect_once(0, SIGRTMIN);
  setpgid(0, 0);
  expect_once(-getppid(), SIGTERM);
}

static void in_thread(void *(*work)(void *), size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  require(pthread_create(&thread, &attributes, work, NULL) == 0);
  pthread_join(thread, NULL);
}

/* Enough events for the recorder to write to its file several times. */
static void *work_while_cancelled(void *unused) {
  pthread_cancel(pthread_self());
  for (int i = 0; i < 1000; i++) step();
  pthread_testcancel();
  abort();
}

static void cancels(void) {
  in_thread(work_while_cancelled, 1 << 20);
  require(steps == 1000);
}

static void *work_once(void *unused) {
  step();
  return unused;
}

static void has_small_stack(void) { in_thread(work_once, 64 << 10); }

static void *outlive_main(void *unused) {
  usleep(50000);
  step();
  puts("right");
  exit(0);
}

static void ends_main_first(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, outlive_main, NULL);
  pthread_exit(NULL);
}

/* A helper that outlived its program's image would hold the output open. */
static void executes(void) {
  step();
  execlp("echo", "echo", "right", NULL);
}

static void dies(void) {
  step();
  raise(SIGKILL);
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {{"reuses", reuses_descriptors}, {"closes", closes_standard_descriptors},
                {"signals", signals},           {"cancels", cancels},
                {"small", has_small_stack},     {"outlives", ends_main_first},
                {"executes", executes},         {"dies", dies}};
  if (argc > 1 && strcmp(argv[1], "idle") == 0) return 0;
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
    if (argc > 1 && strcmp(argv[1], scenes[i].name) == 0) scenes[i].play();
  step();
  puts(counts[0] == steps ? "right" : "wrong");
}
