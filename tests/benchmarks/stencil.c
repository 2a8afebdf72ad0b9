// A time-stepping code, as OpenMP or as OpenACC: the fields stay on the device, each step queues ten short kernels, and
// the host passes the halos on. The arguments are the number of steps, and 1 for a pressure term in the flux or else 0.

#include "measure.h"
#include <math.h>

#define DIRECTIVE(...) _Pragma(#__VA_ARGS__)
#ifdef _OPENACC
#define REGION(kept, scratch) DIRECTIVE(acc data copy kept create scratch)
#define KERNEL DIRECTIVE(acc parallel loop collapse(2) default(present) async)
#define DOWNLOAD(...) DIRECTIVE(acc update self(__VA_ARGS__) async)
#define UPLOAD(...) DIRECTIVE(acc update device(__VA_ARGS__) async)
#define WAIT DIRECTIVE(acc wait)
#define ENTRY_POINT "GOACC_parallel_keyed"
#else
static int order;
#define ITEMS(...) __VA_ARGS__
#define EXPANDED(...) DIRECTIVE(__VA_ARGS__)
#define REGION(kept, scratch) EXPANDED(omp target data map(tofrom : ITEMS kept) map(alloc : ITEMS scratch))
#define KERNEL DIRECTIVE(omp target teams distribute parallel for collapse(2) depend(inout : order) nowait)
#define DOWNLOAD(...) DIRECTIVE(omp target update from(__VA_ARGS__) depend(inout : order) nowait)
#define UPLOAD(...) DIRECTIVE(omp target update to(__VA_ARGS__) depend(inout : order) nowait)
#define WAIT DIRECTIVE(omp taskwait)
#define ENTRY_POINT "__tgt_target_kernel"
#endif

enum { ROWS = 400, COLUMNS = 400, HALO = 2, WIDTH = COLUMNS + 2 * HALO, CELLS = ROWS * WIDTH, EDGES = 2 * ROWS * HALO };

static void exchange(double *field, double *sent, double *received) {
  KERNEL
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i < HALO; i++) {
      sent[row * HALO + i] = field[row * WIDTH + HALO + i];
      sent[(ROWS + row) * HALO + i] = field[row * WIDTH + COLUMNS + i];
    }
  DOWNLOAD(sent [0:EDGES])
  WAIT memcpy(received, sent, EDGES * sizeof *sent);
  UPLOAD(received [0:EDGES])
  KERNEL
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i < HALO; i++) {
      field[row * WIDTH + HALO + COLUMNS + i] = received[row * HALO + i];
      field[row * WIDTH + i] = received[(ROWS + row) * HALO + i];
    }
}

// One stage of Burgers' equation along each row, in flux form, so the sum over the cells stays the same.
static void advance(double *to, double *start, double *at, double *flux, double *change, double time,
                    int has_pressure) {
  KERNEL
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i <= COLUMNS; i++) {
      const double *near = &at[row * WIDTH + i];
      double value = (7 * (near[1] + near[2]) - near[0] - near[3]) / 12;
      double pressure = has_pressure ? pow(value, 1.4) / 10 : 0;
      flux[row * WIDTH + i] = value * value / 2 + pressure + (near[3] - 3 * near[2] + 3 * near[1] - near[0]) / 16;
    }
  KERNEL
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i < COLUMNS; i++) change[row * WIDTH + i] = flux[row * WIDTH + i] - flux[row * WIDTH + i + 1];
  KERNEL
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i < COLUMNS; i++)
      to[row * WIDTH + HALO + i] = start[row * WIDTH + HALO + i] + time * change[row * WIDTH + i];
}

static double sum(const double *field) {
  double total = 0;
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i < COLUMNS; i++) total += field[row * WIDTH + HALO + i];
  return total;
}

int main(int argc, char **argv) {
  require(argc == 3, "the arguments");
  long steps = strtol(argv[1], NULL, 10);
  int has_pressure = argv[2][0] == '1';
  double *state = calloc(CELLS, sizeof(double)), *middle = calloc(CELLS, sizeof(double));
  double *flux = calloc(CELLS, sizeof(double)), *change = calloc(CELLS, sizeof(double));
  double *sent = calloc(EDGES, sizeof(double)), *received = calloc(EDGES, sizeof(double));
  for (int i = 0; i < CELLS; i++) state[i] = 1 + (i % WIDTH < WIDTH / 2) * 0.01;
  double before = sum(state), edge = state[WIDTH / 2], start = now();
  REGION((state [0:CELLS]), (middle [0:CELLS], flux [0:CELLS], change [0:CELLS], sent [0:EDGES], received [0:EDGES])) {
    for (long step = 0; step < steps; step++) {
      exchange(state, sent, received);
      advance(middle, state, state, flux, change, 0.1, has_pressure);
      exchange(middle, sent, received);
      advance(state, state, middle, flux, change, 0.2, has_pressure);
    }
    WAIT
  }
  double drift = sum(state) / before - 1;
  require(drift > -1e-9 && drift < 1e-9 && state[WIDTH / 2] != edge, "the result");
  report(ENTRY_POINT, now() - start);
}
