// Mistakes on the host's side, for OpenMP and OpenACC. A comment with the scene's name marks the line that is blamed.
#include "twins.h"
#include <fcntl.h>
#include <unistd.h>
#ifdef _OPENACC
#include <openacc.h>
#else
#include <omp.h>
#endif

enum { N = 1000, LARGE = 1 << 18 };

static double table[N];

static void fill(double *data, int count, double value) {
#pragma omp target teams distribute parallel for map(alloc : data[0 : count])
#pragma acc parallel loop present(data[0 : count])
  for (int i = 0; i < count; i++) data[i] = value + i;
}

static void download(double *data, int count) {
#ifdef MENDED
#pragma omp target update from(data[0 : count])
#pragma acc update self(data[0 : count])
#endif
  (void)data, (void)count;
}

static void wait_for_all(void) {
#pragma omp taskwait
#pragma acc wait
}

static int on_stack(void) {
  double halo[8] = {0}, sum = 0;
#pragma omp target data map(alloc : halo)
#pragma acc data create(halo)
  for (int step = 1; step <= 3; step++) {
    fill(halo, 8, step);
    download(halo, 8);
    sum += ((volatile double *)halo)[7]; // on_stack
  }
  return sum == 27;
}

static int in_static(void) {
  double value = 0;
#pragma omp target data map(tofrom : table)
#pragma acc data copy(table)
  {
    fill(table, N, 1);
    download(table, N);
    value = ((volatile double *)table)[N - 1]; // in_static
  }
  return value == N;
}

// Only a late step forgets its update, and reads far into the array.
static int on_heap(void) {
  double *field = calloc(LARGE, sizeof(double)), sum = 0;
#pragma omp target data map(tofrom : field[0 : LARGE])
#pragma acc data copy(field[0 : LARGE])
  for (int step = 1; step <= 7; step++) {
    fill(field, LARGE, step);
    download(field, LARGE);
    if (step != 7) {
#pragma omp target update from(field[0 : LARGE])
#pragma acc update self(field[0 : LARGE])
    }
    sum += ((volatile double *)field)[LARGE / 2]; // on_heap
  }
  free(field);
  return sum == 28 + 3.5 * LARGE;
}

static int copied(void) {
  static volatile size_t bytes = sizeof table;
  double message[N];
#pragma omp target data map(tofrom : table)
#pragma acc data copy(table)
  {
    fill(table, N, 1);
    download(table, N);
    memcpy(message, table, bytes); // copied
  }
  return message[5] == 6;
}

static int written_out(void) {
  int file = open("/dev/null", O_WRONLY);
  ssize_t bytes = 0;
#pragma omp target data map(tofrom : table)
#pragma acc data copy(table)
  {
    fill(table, N, 1);
    download(table, N);
    bytes = write(file, table, sizeof table); // written_out
  }
  close(file);
  return bytes == sizeof table;
}

// The calls in between use the same page of the stack, a thousand times.
static int after_printing(void) {
  double halo[8] = {0}, value = 0;
  char text[64];
#pragma omp target data map(tofrom : halo)
#pragma acc data copy(halo)
  {
    fill(halo, 8, 1);
    download(halo, 8);
    for (int i = 0; i < 3; i++) (void)snprintf(text, sizeof text, "step %d at %g", i, i / 3.0);
    value = ((volatile double *)halo)[0]; // after_printing
  }
  return value == 1;
}

static int early_read(void) {
  double result[N] = {0}, value = 0;
#pragma omp target data map(alloc : result)
#pragma acc data create(result)
  {
    fill(result, N, 1);
#pragma omp target update from(result) nowait
#pragma acc update self(result) async(1)
    EITHER(, wait_for_all());
    value = ((volatile double *)result)[9]; // early_read
    wait_for_all();
  }
  return value == 10;
}

static int early_write(void) {
#pragma omp target data map(alloc : table)
#pragma acc data create(table)
  {
#pragma omp target update to(table) nowait
#pragma acc update device(table) async
    EITHER(, wait_for_all());
    ((volatile double *)table)[3] = 1; // early_write
    wait_for_all();
  }
  return 1;
}

static int early_sum(void) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) nowait
#pragma acc parallel loop reduction(+ : sum) async(2)
  for (int i = 0; i < N; i++) sum += i;
  EITHER(, wait_for_all());
  double value = *(volatile double *)&sum; // early_sum
  wait_for_all();
  return value == N * (N - 1) / 2.0;
}

static int other_queue(void) {
  double twice[N];
#pragma omp target data map(alloc : table) map(from : twice)
#pragma acc data create(table) copyout(twice)
  {
#pragma omp target nowait depend(out : table)
#pragma acc parallel loop async(1)
    for (int i = 0; i < N; i++) table[i] = i;
#ifdef MENDED
#pragma omp target nowait depend(in : table)
#pragma acc parallel loop async(2) wait(1)
#elif defined(_OPENACC)
#pragma acc parallel loop async(2) // other_queue in OpenACC
#else
#pragma omp target nowait // other_queue in OpenMP
#endif
    for (int i = 0; i < N; i++) twice[i] = 2 * table[i];
    wait_for_all();
  }
  return twice[4] == 8;
}

static int early_download(void) {
#pragma omp target data map(alloc : table)
#pragma acc data create(table)
  {
#pragma omp target nowait
#pragma acc parallel loop async(1)
    for (int i = 0; i < N; i++) table[i] = i;
    EITHER(, wait_for_all());
#pragma omp target update from(table) // early_download in OpenMP
#pragma acc update self(table)        // early_download in OpenACC
    wait_for_all();
  }
  return table[4] == 4;
}

static int device_pointer(void) {
  double value = 42;
#ifdef _OPENACC
  double *device = acc_malloc(800);
  acc_memcpy_to_device(device, &value, sizeof value);
  EITHER(, acc_memcpy_from_device(table, device, sizeof value));
#else
  int host = omp_get_initial_device();
  double *device = omp_target_alloc(800, 0);
  omp_target_memcpy(device, &value, sizeof value, 0, 0, 0, host);
  EITHER(, omp_target_memcpy(table, device, sizeof value, 0, 0, host, 0));
#endif
  volatile double *data = EITHER(device, table);
  value = *data; // device_pointer
  return value == 42;
}

static void innocent_with_libraries(double *sum) {
  double input[4] = {0};
#pragma omp target data map(to : input)
#pragma acc data copyin(input)
  {
    // The C library writes the value that the host had before.
    fill(input, 4, 1);
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    if (sscanf("0", "%lf", &input[0]) == 1) *sum += ((volatile double *)input)[0];
#pragma omp target update from(input)
#pragma acc update self(input)
  }
}

static void innocent_with_queues(double *sum) {
  int count = 0;
  double weights[8] = {1};
#pragma omp target data map(tofrom : count)
#pragma acc data copy(count)
  {
    // Unordered kernels update one counter, and each has its own copy of an array that the host goes on to change.
    for (int queue = 0; queue < 2; queue++) {
#pragma omp target nowait map(alloc : count) firstprivate(weights)
#pragma acc parallel num_gangs(1) async(queue) present(count) firstprivate(weights)
      {
#pragma omp atomic
#pragma acc atomic
        count += (int)weights[0];
      }
      ((volatile double *)weights)[0] = 2;
    }
    wait_for_all();
  }
  *sum += count - 3;
}

// Each part looks like one of the mistakes above, and is right.
static int innocent(void) {
  struct {
    char name[24];
    double values[8];
    int count;
  } state = {"state", {0}, 8};
  static char bytes[N];
  double scratch[N] = {0}, sum = 0;
#pragma omp target data map(tofrom : state, bytes) map(alloc : scratch)
#pragma acc data copy(state, bytes) create(scratch)
  {
    // The host reads only the members that the device leaves alone.
    fill(state.values, 8, 1);
    sum += ((volatile int *)&state.count)[0] + (double)strlen(state.name);
    // Both sides use the array for scratch, and the host writes what it held before.
    fill(scratch, N, 1);
    for (int i = 0; i < N; i++) ((volatile double *)scratch)[i] = 0;
    for (int i = 0; i < N; i++) sum += ((volatile double *)scratch)[i];
    // Queues work on their own parts of a page, which need not start at a word.
    for (int part = 0; part < 3; part++) {
#pragma omp target nowait depend(out : bytes[part * 333])
#pragma acc parallel loop async(part)
      for (int i = part * 333; i < (part + 1) * 333; i++) bytes[i] = (char)(bytes[i] + 1 + part);
#pragma omp target update from(bytes[part * 333 : 333]) nowait depend(in : bytes[part * 333])
#pragma acc update self(bytes[part * 333 : 333]) async(part)
    }
#pragma omp taskwait depend(inout : bytes[0])
#pragma acc wait(0)
    sum += ((volatile char *)bytes)[332];
#ifdef _OPENACC
    while (!acc_async_test(1)) {
    }
    sum += ((volatile char *)bytes)[333] - 2;
#endif
    wait_for_all();
  }
  innocent_with_libraries(&sum);
  innocent_with_queues(&sum);
  return sum == 8 + 5 + 1;
}

int main(int count, char **arguments) {
  const struct scene scenes[] = {
      SCENE(on_stack),       SCENE(in_static),      SCENE(on_heap),        SCENE(copied),      SCENE(written_out),
      SCENE(early_read),     SCENE(early_write),    SCENE(early_sum),      SCENE(other_queue), SCENE(innocent),
      SCENE(early_download), SCENE(device_pointer), SCENE(after_printing),
  };
  return play(scenes, sizeof scenes / sizeof *scenes, count > 1 ? arguments[1] : NULL);
}
