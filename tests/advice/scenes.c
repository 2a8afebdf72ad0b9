/* Programs whose advice is followed, some with traps. The argument chooses one. They are rewritten for OpenACC too.
 *
 * A scene's comment says how many arrays' worth it transfers: as it is, with the edits, and with the simpler edits
 * wherever what they assume is true. Comments mark where a region would go, and what the host does in there. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024, STEPS = 4 }; // NOLINT(performance-enum-size): C has no base types

static unsigned digest;

static void look(const unsigned *values) {
  for (int i = 0; i < N; i++) digest = 31 * digest + values[i];
}

static void fill(unsigned *values, unsigned first) {
  for (int i = 0; i < N; i++) values[i] = first + i;
}

static void joined(unsigned *a, unsigned *b, unsigned *c) { // moves 24, 10, 4 with 1 change
  // region begins
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(to : a[0 : N]) map(from : b[0 : N])
    for (int i = 0; i < N; i++) b[i] = a[i] + step;
#pragma omp target map(to : a[0 : N]) map(to : b[0 : N]) map(tofrom : c[0 : N])
    for (int i = 0; i < N; i++) c[i] += a[i] * b[i];
  }
  // region ends
}

static void reset_by_upload(unsigned *a, unsigned *b, unsigned *c) { // moves 12, 9, 6 with 1 change
  // region begins
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(to : a[0 : N]) map(tofrom : b[0 : N])
    for (int i = 0; i < N; i++) b[i] += ++a[i];
  }
  // region ends
}

static void reset_by_update(unsigned *a, unsigned *b, unsigned *c) { // moves 7, 7, 7 with 0 changes
#pragma omp target enter data map(to : a[0 : N]) map(to : b[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(alloc : a[0 : N]) map(alloc : b[0 : N])
    for (int i = 0; i < N; i++) b[i] += ++a[i];
#pragma omp target update to(a[0 : N])
  }
#pragma omp target exit data map(release : a[0 : N]) map(from : b[0 : N])
}

static void reset_by_download(unsigned *a, unsigned *b, unsigned *c) { // moves 5, 5, 5 with 0 changes
#pragma omp target enter data map(to : a[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(alloc : a[0 : N])
    for (int i = 0; i < N; i++) a[i] = a[i] * (step < STEPS);
    fill(a, 7);
#pragma omp target update from(a[0 : N])
    look(a);
  }
#pragma omp target exit data map(release : a[0 : N])
}

static void host_takes_part(unsigned *a, unsigned *b, unsigned *c) { // moves 16, 10, 10 with 1 change
  // region begins
  for (int step = 0; step < STEPS; step++) {
    fill(a, step); // host writes a
    fill(c, 5);    // host writes c
#pragma omp target map(to : a[0 : N]) map(tofrom : b[0 : N]) map(to : c[0 : N])
    for (int i = 0; i < N; i++) b[i] += a[i] * c[i];
    look(b); // host reads b
  }
  // region ends
}

static void swapped(unsigned *a, unsigned *b, unsigned *c) { // moves 8, 5, 4 with 1 change
  // region begins
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(to : a[0 : N]) map(from : b[0 : N])
    for (int i = 0; i < N; i++) b[i] = a[i] + a[(i + 1) % N];
    c = a, a = b, b = c;
  }
  // region ends
}

static void square(unsigned *values) {
#pragma omp target map(tofrom : values[0 : N])
  for (int i = 0; i < N; i++) values[i] *= values[i] + 1;
}

static void one_line_for_two(unsigned *a, unsigned *b, unsigned *c) { // moves 16, 16, 16 with 0 changes
  for (int step = 0; step < STEPS; step++) {
    square(a);
    square(b);
  }
}

static void enter(unsigned *values) {
#pragma omp target enter data map(to : values[0 : N])
}

static void shared_entry(unsigned *a, unsigned *b, unsigned *c) { // moves 4, 4, 4 with 0 changes
  enter(a);
  enter(b); // the wasteful call
  fill(b, 9);
#pragma omp target update to(b[0 : N])
#pragma omp target map(alloc : a[0 : N]) map(alloc : b[0 : N]) map(from : c[0 : N])
  for (int i = 0; i < N; i++) c[i] = a[i] * b[i];
#pragma omp target exit data map(release : a[0 : N]) map(release : b[0 : N])
}

static void single_lines(unsigned *a, unsigned *b, unsigned *c) { // moves 11, 4, 4 with 3 changes
#pragma omp target enter data map(to : a[0 : N])
  fill(a, 9);
#pragma omp target update to(a[0 : N])
#pragma omp target data map(tofrom : b[0 : N]) map(tofrom : c[0 : N])
  {
    for (int step = 0; step <= STEPS; step++) {
#pragma omp target map(alloc : a[0 : N]) map(alloc : b[0 : N]) map(alloc : c[0 : N])
      for (int i = 0; i < N; i++) c[i] += a[i] * b[i];
#pragma omp target update to(b[0 : N])
    }
  }
#pragma omp target exit data map(release : a[0 : N])
}

static void counted(unsigned *a, unsigned *b, unsigned *c) { // moves 12, 6, 3 with 1 change
  // region begins
  for (int step = 0; step < STEPS; step++) {
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target data map(tofrom : b[0 : N])
    {
#pragma omp target map(tofrom : a[0 : N]) map(tofrom : b[0 : N])
      for (int i = 0; i < N; i++) b[i] += a[i];
    }
#pragma omp target exit data map(release : a[0 : N])
  }
  // region ends
}

static void overlapping(unsigned *a, unsigned *b, unsigned *c) { // moves 12, 12, 12 with 0 changes
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(tofrom : a[0 : N / 2])
    for (int i = 0; i < N / 2; i++) a[i]++;
#pragma omp target map(tofrom : a[0 : N])
    for (int i = 0; i < N; i++) a[i] *= 3;
  }
}

static void deferred(unsigned *a, unsigned *b, unsigned *c) { // moves 8, 5, 2 with 1 change
  // region begins
  for (int step = 0; step < STEPS; step++) {
#pragma omp target map(tofrom : a[0 : N]) nowait depend(inout : digest)
    for (int i = 0; i < N; i++) a[i] += step + 1;
#pragma omp taskwait
  }
  // region ends
}

static void reduced(unsigned *a, unsigned *b, unsigned *c) { // moves 4, 1, 1 with 1 change
  unsigned sum;
  // region begins
  for (int step = 0; step < STEPS; step++) {
    sum = 0;
#pragma omp target teams distribute parallel for map(to : a[0 : N]) map(tofrom : sum) reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += a[i];
    digest += sum;
  }
  // region ends
}

// end of the scenes
static void (*const scenes[])(unsigned *, unsigned *, unsigned *) = {
    joined,       reset_by_upload, reset_by_update, reset_by_download, host_takes_part, swapped, one_line_for_two,
    shared_entry, single_lines,    counted,         overlapping,       deferred,        reduced};

int main(int argc, char **argv) {
  static unsigned arrays[3][N];
  for (int index = 0; index < 3; index++) fill(arrays[index], index + 1);
  scenes[strtol(argv[1], NULL, 10)](arrays[0], arrays[1], arrays[2]);
  for (int index = 0; index < 3; index++) look(arrays[index]);
  printf("%u\n", digest);
}
