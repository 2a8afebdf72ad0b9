// Libraries that use device memory, declared variables, late mistakes and far overruns. The argument names the scene.
#include "twins.h"
#include <omp.h>

enum { N = 64, PAGE = 512, LONG = 8 * PAGE, STEPS = 50 };

// Stands for a library such as GPU-aware MPI.
static void *(*volatile const library_copy)(void *, const void *, size_t) = memcpy;

static double sum_on_device(const double *a, int count) {
  double sum = 0;
#pragma omp target map(sum) // sum
  for (int i = 0; i < count; i++) sum += a[i];
  return sum;
}

// The library writes after the region has ended, before a kernel and before a download.
static int library_writes(void) {
  double sent[N], read[N], fetched[N], *later = NULL, sum = 0;
  for (int i = 0; i < N; i++) sent[i] = 2;
#pragma omp target data map(alloc : read) map(from : fetched)
  {
#pragma omp target data use_device_addr(read)
    later = read;
    library_copy(later, sent, sizeof sent);
    library_copy(omp_get_mapped_ptr(fetched, 0), sent, sizeof sent);
    sum = sum_on_device(read, N);
  }
  return sum == 2 * N && fetched[N - 1] == 2;
}

static int library_reads(void) {
  double values[N] = {0}, received[N], *a = values;
#pragma omp target data map(to : a[8 : N - 8])
  {
#pragma omp target map(a[8 : N - 8])
    for (int i = 8; i < N; i++) a[i] = 3;
#pragma omp target data use_device_ptr(a)
    library_copy(received, a + 8, sizeof *a);
  }
  return received[0] == 3;
}

// The host uses its copy as scratch space, and the library writes what the device had before.
static int library_rewrites(void) {
  double zeros[N] = {0}, halo[N] = {0}, sum = 1;
#pragma omp target data map(halo)
  {
    halo[3] = 7;
    library_copy(omp_get_mapped_ptr(halo, 0), zeros, sizeof zeros);
    sum = sum_on_device(halo, N);
  }
  return sum == 0 && halo[3] == 0;
}

#pragma omp begin declare target
double increment = 1, table[LONG];
int calls, unused;
int *counter = &calls;
const int weights[3] = {1, 2, 3};
#pragma omp end declare target

static int declared_stale(void) {
  double sum = 0;
  for (int round = 0; round < STEPS; round++) {
    if (round == STEPS - 3) increment = 2;
#pragma omp target update to(increment) if (EITHER(0, 1))
#pragma omp target teams distribute parallel for reduction(+ : sum) // declared_stale
    for (int i = 0; i < N; i++) sum += increment;
  }
  return sum == N * (STEPS + 3);
}

static int declared_array(void) {
  double sum = 0;
  table[LONG / 2 + 100] = 1;
#pragma omp target update to(table) if (EITHER(0, 1))
#pragma omp target teams distribute parallel for reduction(+ : sum) // declared_array
  for (int i = 0; i < LONG; i++) sum += table[i];
  return sum == 1;
}

static int declared_overwritten(void) {
#pragma omp target
  table[1] = increment;
  table[LONG / 2] = 5;
#pragma omp target update to(table[LONG / 2 : 1]) if (EITHER(0, 1))
#pragma omp target update from(table) // declared_overwritten
  return table[1] == 1 && table[LONG / 2] == 5;
}

// The host's changes are to a neighbour, and to a variable that the kernel sets before it reads it.
static int declared_innocent(void) {
  int index = 2;
  unused = 1, increment = 9;
#pragma omp target
  increment = 1;
  for (int round = 0; round < 3; round++) {
#pragma omp target parallel for
    for (int i = 0; i < N; i++) {
#pragma omp atomic
      *counter += (int)increment * weights[index];
    }
  }
#pragma omp target update from(calls)
  return calls == 9 * N;
}

// One change is harmless, and there from the start. The other is to the same page, comes late, and lasts one launch.
static int late(void) {
  static double source[LONG];
  double sum = 0;
#pragma omp target data map(to : source)
  for (int round = 1; round <= STEPS; round++) {
    source[LONG - 1] = round;
    source[LONG - 9] = round == 37;
#pragma omp target update to(source[LONG - 9 : 1]) if (EITHER(0, 1))
#pragma omp target map(sum) // late
    for (int i = 0; i < LONG - 4; i++) sum += source[i];
  }
  return sum == 1;
}

// Nothing about the data is new when the kernel comes to read further.
static int late_index(void) {
  static double values[2 * PAGE];
  double sum = 0, *a = values;
#pragma omp target data map(to : a[0 : N])
  for (int round = 1; round <= STEPS; round++) {
    int count = round == 37 ? EITHER(N + 1, N) : N;
#pragma omp target map(sum) // late_index
    for (int i = 0; i < count; i++) sum += a[i];
  }
  return sum == 0;
}

static int steady(void) {
  static _Alignas(4096) double values[LONG];
  double sum = 0;
#pragma omp target data map(to : values)
  for (int round = 1; round <= STEPS; round++) {
    values[PAGE + 9] = round;
#pragma omp target update to(values)
    sum += sum_on_device(values, LONG);
  }
  return sum == STEPS * (STEPS + 1.) / 2;
}

// The index is far outside `rows`, on either side, and other blocks are mapped before and after it.
static int far(long index) {
  static double before[N], rows[N], after[N], others[8][N];
  double *row = rows;
  for (int i = 0; i < 8; i++) {
#pragma omp target enter data map(to : others[i])
  }
#pragma omp target map(before, row[0 : N], after) // far
  after[0] = before[0] + row[EITHER(index, 0)];
  for (int i = 0; i < 8; i++) {
#pragma omp target exit data map(release : others[i])
  }
  return 1;
}

static int far_after(void) { return far(10 << 20); }
static int far_before(void) { return far(-(10 << 20)); }

static double *mapped(void) {
  static double pool[2][N], (*next)[N] = pool;
  double *data = *next++;
#pragma omp target enter data map(to : data[0 : N])
  return data;
}

static int same_names(void) {
  double *x = mapped(), *y = mapped(), sum = 0;
  x[1] = y[2] = 1;
#pragma omp target map(sum)
  {
    sum += x[1]; // first of the same name
    sum += y[2]; // second of the same name
  }
  return sum == 2;
}

int main(int argc, char **argv) {
  const struct scene scenes[] = {SCENE(library_writes),    SCENE(library_reads),
                                 SCENE(library_rewrites),  SCENE(declared_stale),
                                 SCENE(declared_array),    SCENE(declared_overwritten),
                                 SCENE(declared_innocent), SCENE(late),
                                 SCENE(late_index),        SCENE(steady),
                                 SCENE(far_after),         SCENE(far_before),
                                 SCENE(same_names)};
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
