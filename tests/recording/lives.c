/* The ways in which a recorded process can go on and end. The first argument names one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *count) {
  long total = 0;
  for (long i = 0; i < *(long *)count; i++) {
#pragma omp target map(total)
    total++;
  }
  if (total != *(long *)count) abort();
  return NULL;
}

static void run(long count) { work(&count); }

static void children(char *self) {
  run(1);
  for (int child = 0; child < 3; child++) {
    if (fork() != 0) {
      wait(NULL);
      continue;
    }
    if (child == 0) run(20);
    if (child == 1) execl(self, self, "work", "300", NULL);
    exit(0);
  }
  run(4000);
}

/* The program's own file gets the descriptor that the trace had. */
static void close_descriptors(void) {
  run(1);
  closefrom(3);
  for (int i = 0; i < 8; i++) open("own.txt", O_RDWR | O_CREAT, 0600);
  run(2000);
}

int main(int argc, char **argv) {
  const char *how = argv[1];
  long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
  if (strcmp(how, "threads") == 0) {
    for (long i = 0, one = 1; i < count; i++) {
      pthread_t thread;
      pthread_create(&thread, NULL, work, &one);
      pthread_join(thread, NULL);
    }
    return 0;
  }
  run(count);
  if (strcmp(how, "children") == 0) children(argv[0]);
  if (strcmp(how, "close") == 0) close_descriptors();
  if (strcmp(how, "_exit") == 0) _exit(7);
  if (strcmp(how, "kill") == 0) raise(SIGKILL);
  if (strcmp(how, "crash") == 0) {
    volatile int *nowhere = NULL;
#pragma omp target is_device_ptr(nowhere) // crash
    *nowhere = 1;
  }
  if (strcmp(how, "wait") == 0) {
    printf("%d\n", getppid());
    fflush(stdout);
    pause();
  }
  puts("done");
  return 0;
}
