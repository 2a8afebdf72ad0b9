// Sections that go beyond the host's data, in OpenMP or in OpenACC.
#define _GNU_SOURCE
#include "twins.h"
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 100, LARGE = 1 << 20, PAGES = 1 << 16 };
// One element too many, which the rounding in `malloc` has room for.
static const int n = EITHER(N + 1, N);

static int heap(void) {
  double *line = calloc(N, sizeof *line);
#pragma omp target data map(to : line[0 : n]) // omp heap
#pragma acc data copyin(line[0 : n])          // acc heap
  {
  }
  return 1;
}

static int before(void) {
  double *line = calloc(N, sizeof *line), *ghosts = line - EITHER(1, 0);
#pragma omp target data map(to : ghosts[0 : N]) // omp before
#pragma acc data copyin(ghosts[0 : N])          // acc before
  {
  }
  return 1;
}

static int inner(void) {
  double *line = calloc(LARGE, sizeof *line);
#pragma omp target data map(alloc : line[LARGE - N : n]) // omp inner
#pragma acc data create(line[LARGE - N : n])             // acc inner
  {
  }
  return 1;
}

static int shrunk(void) {
  double *line = realloc(calloc(N + 1, sizeof *line), N * sizeof *line);
#pragma omp target data map(alloc : line[0 : n]) // omp shrunk
#pragma acc data create(line[0 : n])             // acc shrunk
  {
  }
  return 1;
}

static int aligned(void) {
  double *line = NULL;
  if (posix_memalign((void **)&line, 4096, N * sizeof *line)) return 0;
#pragma omp target data map(alloc : line[0 : n]) // omp aligned
#pragma acc data create(line[0 : n])             // acc aligned
  {
  }
  return 1;
}

static int download(void) {
  double *line = calloc(N, sizeof *line);
#pragma omp target map(from : line[0 : n])     // omp download
#pragma acc parallel loop copyout(line[0 : n]) // acc download
  for (int i = 0; i < n; i++) line[i] = i;
  return line[7] == 7;
}

static double table[N];

static int global(void) {
  double *rows = table;
#pragma omp target data map(to : rows[0 : n]) // omp global
#pragma acc data copyin(rows[0 : n])          // acc global
  {
  }
  return 1;
}

static int local(void) {
  double work[N] = {0};
  int length = n;
#pragma omp target data map(to : work[0 : length]) // omp local
#pragma acc data copyin(work[0 : length])          // acc local
  {
  }
  return work[0] == 0;
}

__attribute__((noinline)) static void send(double *values, int count) {
#pragma omp target data map(to : values[0 : count]) // omp frame
#pragma acc data copyin(values[0 : count])          // acc frame
  {
  }
}

static int frame(void) {
  double work[N] = {0};
  send(work, EITHER(2 * N, N));
  return work[0] == 0;
}

__attribute__((noinline)) static void pass(double *values, int count) {
#pragma omp target data map(to : values[0 : count]) // omp caller
#pragma acc data copyin(values[0 : count])          // acc caller
  {
  }
}

static int caller(void) {
  double work[N] = {0};
  pass(work, n);
  return work[0] == 0;
}

static int unmapped(void) {
  char *pages = mmap(NULL, 1024 * PAGES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  // The runtime's own memory then comes from the far end of the gap.
  munmap(pages + PAGES, 1023 * PAGES);
#pragma omp target data map(alloc : table)
#pragma acc data create(table)
  {
  }
#pragma omp target data map(to : pages[0 : EITHER(2, 1) * PAGES]) // omp unmapped
#pragma acc data copyin(pages[0 : EITHER(2, 1) * PAGES])          // acc unmapped
  {
  }
  return 1;
}

static void *churn(void *unused) {
  for (int round = 0; round < 20000; round++) {
    char *volatile block = malloc(1 + round % 5000);
    free(realloc(block, 1 + round % 777));
  }
  return unused;
}

struct mesh {
  char flag;
  double first[3], unused[N];
  int last;
};

struct wide {
  double values[N];
};

__attribute__((noinline)) static struct wide make_wide(void) { return (struct wide){{1}}; }
__attribute__((noinline)) static void send_copy(struct wide copy) { send(copy.values, N); }

// Whole blocks after their addresses have had other owners, and data whose bounds are easy to get wrong.
static int innocent(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, churn, NULL);
  pid_t child = fork();
  if (child == 0) _exit(churn(NULL) != NULL);
  int status = 1;
  waitpid(child, &status, 0);
  for (int count = 1; count < LARGE; count = count * 3 + 1) {
    double *line = calloc(count, sizeof *line);
    line = realloc(line, (count + 1) * sizeof *line); // NOLINT(bugprone-suspicious-realloc-usage): a test may leak
    send(line, count + 1);
    send(line, (int)(malloc_usable_size(line) / sizeof *line));
    free(line);
  }
  struct mesh *mesh = calloc(1, sizeof *mesh), own = {0};
#pragma omp target data map(to : mesh->first, mesh->last, own.flag, own.last)
#pragma acc data copyin(mesh->first, mesh->last, own.flag, own.last)
  {
  }
  for (int count = 2; count < N; count *= 2) {
    double varying[count];
    memset(varying, 0, sizeof varying);
    send(varying, count);
  }
  {
    double small[2] = {0};
    send(small, 2);
  }
  send((double[N]){0}, N);
  send_copy(make_wide());
  static _Thread_local double of_thread[N];
  send(of_thread, N);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  free(mesh);
  return status == 0;
}

int main(int argc, char **argv) {
  const struct scene scenes[] = {
      {"heap", heap},       {"before", before},     {"inner", inner},       {"shrunk", shrunk},
      {"aligned", aligned}, {"download", download}, {"global", global},     {"local", local},
      {"frame", frame},     {"caller", caller},     {"unmapped", unmapped}, {"innocent", innocent},
  };
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
