/* Runs for the log and the summary. The first argument names one. */
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_key_t key;

static void work(long count) {
  long total = 0;
  for (long i = 0; i < count; i++) {
#pragma omp target map(total)
    total++;
  }
  if (total != count) abort();
}

static void at_thread_exit(void *unused) { work(1); }
static void at_process_exit(void) { work(1); }

static void *worker(void *unused) {
  work(200);
  return NULL;
}

/* Its destructor comes after those of the runtime. */
static void *leaver(void *unused) {
  work(1);
  pthread_key_create(&key, at_thread_exit);
  pthread_setspecific(key, &key);
  return NULL;
}

/* Four threads launch 200 kernels each. Meanwhile ten children launch one each, and the last comes at exit. */
static void crowd(void) {
  pthread_t threads[4];
  work(1);
  atexit(at_process_exit);
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, worker, NULL);
  for (int i = 0; i < 10; i++) {
    int status = 0;
    if (fork() == 0) exit(0); // its exit handler launches
    if (wait(&status) < 0 || status != 0) abort();
  }
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

/* More variables than a summary lists. */
static void wide(void) {
  int a[8] = {0}, b[8] = {0}, c[8] = {0}, d[8] = {0}, e[8] = {0}, f[8] = {0}, g[8] = {0};
#pragma omp target map(a, b, c, d, e, f, g)
  a[0] = b[0] + c[0] + d[0] + e[0] + f[0] + g[0];
}

static void too_big(void) {
  static char huge[2 << 20];
  work(3);
#pragma omp target enter data map(to : huge) // huge
}

static void odd_names(void);

int main(int argc, char **argv) {
  if (strcmp(argv[1], "crowd") == 0) crowd();
  if (strcmp(argv[1], "leaver") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, leaver, NULL);
    pthread_join(thread, NULL);
  }
  if (strcmp(argv[1], "wide") == 0) wide();
  if (strcmp(argv[1], "too_big") == 0) too_big();
  if (strcmp(argv[1], "odd_names") == 0) odd_names();
  return 0;
}

#line 1 "red\033[31m\nline.c"
static void odd_names(void) {
  char text[4] = {0};
#pragma omp target enter data map(to : text[0 : sizeof "\""])
}
