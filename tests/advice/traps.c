/* Programs that repeat their transfers, and for which no region is known to be right. The argument chooses one. */
#include <offload-label.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024, STEPS = 12 }; // NOLINT(performance-enum-size): C has no base types

static void add(unsigned *sums, const unsigned *terms) {
#pragma omp target map(tofrom : sums[0 : N]) map(to : terms[0 : N])
  for (int i = 0; i < N; i++) sums[i] += terms[i] + 1;
}

static void lasting(unsigned *a, unsigned *b) {
  for (int step = 0; step < STEPS; step++) add(a, b);
}

static void sometimes_on_the_host(unsigned *a, unsigned *b) {
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(tofrom : a[0 : N]) if (step < STEPS - 2)
    for (int i = 0; i < N; i++) a[i]++;
  }
}

// The terms are in the middle of their block.
static void temporary(unsigned *a, unsigned *b) {
  for (int step = 0; step < STEPS; step++) {
    unsigned *scratch = calloc(2 * (size_t)N, sizeof *scratch);
    add(a, scratch + N / 2);
    free(scratch);
  }
}

static void local(unsigned *a, unsigned *b) {
  for (int step = 0; step < STEPS; step++) {
    unsigned scratch[N] = {0};
    add(a, scratch);
  }
}

static void labelled_early(unsigned *a, unsigned *b) {
  offload_label(b, sizeof *b, "other");
  temporary(a, b);
}

// Labels take over the calls of `free`.
static void labelled_late(unsigned *a, unsigned *b) {
  for (int step = 0; step < STEPS; step++) {
    unsigned *scratch = calloc(N, sizeof *scratch);
    add(a, scratch);
    if (step == 0) offload_label(b, sizeof *b, "other");
    free(scratch);
  }
}

static void seldom_changed(unsigned *a, unsigned *b) {
  for (int step = 0; step < STEPS; step++) {
    add(a, b);
    b[0] += step == STEPS / 2;
  }
}

static void shared_helper(unsigned *a, unsigned *b) {
  for (int step = 0; step < STEPS; step++) add(step % 2 ? a : b, step % 2 ? b : a), add(a, b + N);
}

static void member(unsigned *a, unsigned *b) {
  struct {
    unsigned *cells;
  } grid = {a};
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(tofrom : grid.cells[0 : N])
    for (int i = 0; i < N; i++) grid.cells[i]++;
  }
}

static void (*const scenes[])(unsigned *, unsigned *) = {lasting,       sometimes_on_the_host, temporary,     local,
                                                         labelled_late, seldom_changed,        shared_helper, member,
                                                         labelled_early};

int main(int argc, char **argv) {
  unsigned *a = calloc(N, sizeof *a), *b = calloc(2 * (size_t)N, sizeof *b);
  scenes[strtol(argv[1], NULL, 10)](a, b);
  printf("%u\n", a[0]);
  free(a);
  free(b);
}
