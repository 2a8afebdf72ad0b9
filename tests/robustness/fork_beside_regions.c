/* Forks while other threads run gcc's regions, each of which asks the dynamic loader for its list of objects. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void region(void) {
  long total = 0;
#pragma omp target map(total)
  total++;
  if (total != 1) abort();
}

static void *forever(void *unused) {
  for (;;) region();
}

int main(void) {
  pthread_t thread;
  region();
  for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, forever, NULL);
  for (int i = 0; i < 200; i++) {
    int status = 0;
    if (fork() == 0) alarm(30), region(), _exit(0);
    if (wait(&status) < 0 || status != 0) _exit(1);
  }
  _exit(0);
}
