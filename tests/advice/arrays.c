/* Each kind of waste, with plain arrays in loops. */
#include "directives.h"

static void duplicate_upload(int *table, int *sums) {
  ENTER(TO(sums [0:N]))
  if (is_mended) {
    ENTER(TO(table [0:N]))
  }
  for (int round = 0; round < ROUNDS; round++) {
    KERNEL(TO(table [0:N], sums [0:N])) // finds table: 3 duplicate transfer, 3 repeated allocation
    for (int i = 0; i < N; i++) sums[i] += table[i];
  }
  EXIT(FROM(sums [0:N]) RELEASE(table [0:N]))
  EQUAL(sums[5], 5 + ROUNDS * 5);
}

static void duplicate_download(int *field, int *other) {
  ENTER(TO(field [0:N]))
  for (int round = 0; round < ROUNDS; round++) {
    const int is_due = round % 2 == 0;
    KERNEL(TO(field [0:N]))
    for (int i = 0; i < N; i++) field[i] += is_due;
    if (is_due || !is_mended) {
      DOWNLOAD(field [0:N]) // finds field: 2 duplicate transfer
    }
  }
  EXIT(RELEASE(field [0:N]))
  EQUAL(field[5], other[5] + 2);
}

static void return_to_device(int *state, int *other) {
  if (is_mended) {
    ENTER(TO(state [0:N]))
  }
  for (int round = 0; round < ROUNDS; round++) {
    KERNEL(TOFROM(state [0:N])) // finds state: 3 round trip, 3 repeated allocation
    for (int i = 0; i < N; i++) state[i]++;
  }
  EXIT(FROM(state [0:N]))
  EQUAL(state[5], other[5] + ROUNDS);
}

static void return_to_host(int *input, int *output) {
  if (is_mended) { // NOLINT(bugprone-branch-clone): the clauses differ
    KERNEL(TO(input [0:N]) FROM(output [0:N]))
    for (int i = 0; i < N; i++) output[i] = 2 * input[i];
  } else {
    KERNEL(TOFROM(input [0:N]) FROM(output [0:N])) // finds input: 1 round trip
    for (int i = 0; i < N; i++) output[i] = 2 * input[i];
  }
  EQUAL(output[5], 10);
}

static void never_used(int *spare, int *extra) {
  for (int round = 0; round < ROUNDS && !is_mended; round++) {
    ENTER(ALLOC(spare [0:N])) // finds spare: 4 unused allocation
    ENTER(TO(extra [0:N]))    // finds extra: 4 unused allocation, 4 unused transfer
    EXIT(RELEASE(spare [0:N], extra [0:N]))
  }
}

static void overwritten(int *values, int *other) {
  if (is_mended) { // NOLINT(bugprone-branch-clone): the clauses differ
    ENTER(ALLOC(values [0:N]))
  } else {
    ENTER(TO(values [0:N])) // finds values: 1 unused transfer
  }
  values[5] = 50;
  UPLOAD(values [0:N])
  meet();
  KERNEL(TO(values [0:N]))
  for (int i = 0; i < N; i++) values[i]++;
  EXIT(FROM(values [0:N]))
  EQUAL(values[5], other[5] + 46);
}

/* These look like waste, and are not. The host changes one word, and the device's copy has to be reset. */
static void all_needed(int *forcing, int *counts) {
  ENTER(ALLOC(forcing [0:N], counts [0:N]))
  for (int round = 0; round < ROUNDS; round++) {
    forcing[N - 1] = 1 + round % 2;
    memset(counts, 0, N * sizeof *counts);
    UPLOAD(forcing [0:N], counts [0:N])
    KERNEL(TO(forcing [0:N], counts [0:N]))
    for (int i = 0; i < N; i++) counts[i] += forcing[i];
    DOWNLOAD(counts [0:N])
    EQUAL(counts[N - 1], 1 + round % 2);
  }
  EXIT(RELEASE(forcing [0:N], counts [0:N]))
}

static void (*const cases[])(int *, int *) = {duplicate_upload, duplicate_download, return_to_device, return_to_host,
                                              never_used,       overwritten,        all_needed};
enum { CASES = sizeof cases / sizeof *cases };

static void *work(void *own) {
  int (*arrays)[2][N] = own;
  for (int index = 0; index < CASES; index++) {
    for (int i = 0; i < N; i++) arrays[index][0][i] = arrays[index][1][i] = i;
    cases[index](arrays[index][0], arrays[index][1]);
    meet();
  }
  return NULL;
}

int main(int argc, char **argv) {
  static int arrays[MAX_THREADS][CASES][2][N];
  pthread_t workers[MAX_THREADS];
  start(argv);
  for (int index = 0; index < threads; index++) pthread_create(&workers[index], NULL, work, arrays[index]);
  for (int index = 0; index < threads; index++) pthread_join(workers[index], NULL);
  return finish();
}
