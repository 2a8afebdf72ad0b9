// Makes a mistake that stops the program, with output still buffered. The argument says in what surroundings.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void write_and_stop(void);
void acc_update_device(void *data, size_t bytes);

static const char *surroundings;
static int absent[4];
static sem_t has_locked;

static int is(const char *name) { return strcmp(surroundings, name) == 0; }

static void openacc_mistake(void) { acc_update_device(absent, sizeof absent); }

static void never_return(void) {
  for (;;) pause();
}

static void *lock_input(void *unused) {
  flockfile(stdin);
  sem_post(&has_locked);
  never_return();
  return unused;
}

int make_mistake(void) {
  printf("from C\n");
  if (is("stuck_handler") || is("failing_handler")) {
    atexit(is("stuck_handler") ? never_return : openacc_mistake);
    openacc_mistake();
  }
  if (is("locked_stream")) {
    pthread_t thread;
    sem_init(&has_locked, 0, 0);
    pthread_create(&thread, NULL, lock_input, NULL);
    sem_wait(&has_locked);
  }
  if (is("nowait")) {
#pragma omp target update to(present : absent) nowait
#pragma omp taskwait
  }
#pragma omp parallel num_threads(is("parallel") ? 4 : 1)
  {
#pragma omp target update to(present : absent)
  }
  return 0;
}

int main(int argc, char **argv) {
  surroundings = argv[argc - 1];
  write_and_stop();
}
