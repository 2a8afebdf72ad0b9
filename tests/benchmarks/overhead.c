/* Workloads that show what a runtime costs. Prints the runtime's path, and then nanoseconds for each operation, or
 * bytes. Every workload checks its result, and warms up before it is timed. All are in one image, which like an
 * application's has parallel loops. */
#include "loops.h"
#include <omp-tools.h>

static void empty(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp target
    {
    }
  }
}

static void eight_arrays(long count, int resident) {
  long a[WORDS] = {0}, b[WORDS] = {1}, c[WORDS] = {1}, d[WORDS] = {1}, e[WORDS] = {1}, f[WORDS] = {1}, g[WORDS] = {1},
       h[WORDS] = {1};
#pragma omp target data map(a, b, c, d, e, f, g, h) if (resident)
  {
    for (long i = 0; i < count; i++) {
#pragma omp target map(a, b, c, d, e, f, g, h)
      a[0] += b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0];
    }
    require(a[0] == (resident ? 0 : 7 * count), "the host's copy");
  }
  require(a[0] == 7 * count, "the sum");
}

static void tofrom(long count) { eight_arrays(count, 0); }

static int threads;
static void resident(long count) {
#pragma omp parallel num_threads(threads)
  eight_arrays(count / threads, 1);
}

static long size;

/* Each object is entered, updated and exited, in an order that jumps about in memory. */
static void scattered(long count) {
  long (*objects)[4] = calloc(size, sizeof *objects);
  const long leap = 7919;
  for (long round = 1; round <= count; round++) {
    for (long i = 0; i < size; i++) {
#pragma omp target enter data map(to : objects[i * leap % size][0 : 3])
    }
    for (long i = 0; i < size; i++) {
      long *object = objects[i * leap % size];
      object[1] = round;
#pragma omp target update to(object[1 : 1])
      object[1] = 0;
    }
    for (long i = 0; i < size; i++) {
#pragma omp target exit data map(from : objects[i * leap % size][0 : 3])
    }
  }
  for (long i = 0; i < size; i++) require(objects[i][1] == count, "an object");
  free(objects);
}

typedef struct {
  long length, *values;
} vector;
#pragma omp declare mapper(vector v) map(v, v.values[0 : v.length])

static void mapper(long count) {
  long length = size, *values = calloc(4 * length, sizeof *values);
  vector *vectors = malloc(length * sizeof *vectors);
  for (long i = 0; i < length; i++) vectors[i] = (vector){4, values + 4 * i};
  for (long round = 0; round < count; round++) {
#pragma omp target map(vectors[0 : length])
    for (long i = 0; i < length; i++) vectors[i].values[3]++;
  }
  for (long i = 0; i < length; i++) require(vectors[i].values[3] == count, "an element");
  free(vectors);
  free(values);
}

static char big[128 << 20];
static void large(long count) {
  char before = big[sizeof big - 1];
  for (long i = 0; i < count; i++) {
#pragma omp target map(big)
    big[sizeof big - 1]++;
  }
  require(big[sizeof big - 1] == (char)(before + count), "the last byte");
}

/* What the workload above would cost if a runtime cost nothing. */
static void bare_copies(long count) {
  static char other[sizeof big];
  for (long i = 0; i < count; i++) {
    memcpy(other, big, sizeof big);
    __asm__ volatile("" : : "r"(other), "r"(big) : "memory");
    memcpy(big, other, sizeof big);
  }
}

static void chain(long count) {
  long total = 0;
#pragma omp target data map(total)
  {
    for (long i = 0; i < count; i++) {
#pragma omp target map(total) nowait depend(inout : total)
      total++;
    }
#pragma omp taskwait
  }
  require(total == count, "the total");
}

/* The most that has been resident. */
static double peak_bytes(void) {
  char line[200];
  double kibibytes = 0;
  FILE *status = fopen("/proc/self/status", "r");
  require(status != NULL, "the process's status");
  while (fgets(line, sizeof line, status))
    if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = strtod(line + 6, NULL);
  fclose(status);
  return 1024 * kibibytes;
}

/* What the runtime keeps for each mapped object, beyond the device's copy. The host's pages are never touched. */
static double bytes_for_each_object(void) {
  long (*objects)[4] = calloc(size, sizeof *objects);
  double before = peak_bytes();
  for (long i = 0; i < size; i++) {
#pragma omp target enter data map(to : objects[i * 7919 % size])
  }
  return (peak_bytes() - before) / (double)size - sizeof *objects;
}

static double growth(void) {
  tofrom(1000);
  peak_bytes();
  double before = peak_bytes();
  tofrom(size);
  return peak_bytes() - before;
}

static int wants_tool, has_tool;
static void ignore(void) {}
static void finalize(ompt_data_t *data) {}
static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_target_emi, ignore);
  set(ompt_callback_target_data_op_emi, ignore);
  set(ompt_callback_target_submit_emi, ignore);
  return has_tool = 1;
}

/* LLVM's runtime asks before main runs, so the arguments come from the kernel. */
ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  char arguments[4096];
  FILE *file = fopen("/proc/self/cmdline", "r");
  require(file != NULL, "the command line");
  size_t length = fread(arguments, 1, sizeof arguments, file);
  fclose(file);
  wants_tool = memmem(arguments, length, "\0tool", sizeof "\0tool") != NULL;
  return wants_tool ? &result : NULL;
}

static double measure(const char *name) {
  if (loop_named(name)) return repeat(loop_named(name), 1024);
  if (strcmp(name, "empty") == 0) return repeat(empty, 1024);
  if (strcmp(name, "tofrom") == 0) return repeat(tofrom, 1024);
  if (strcmp(name, "resident") == 0) return repeat(resident, 1024);
  if (strcmp(name, "scattered") == 0) return repeat(scattered, 1) / (3.0 * (double)size);
  if (strcmp(name, "mapper") == 0) return repeat(mapper, 1) / (double)size;
  if (strcmp(name, "large") == 0) return repeat(large, 4);
  if (strcmp(name, "copies") == 0) return repeat(bare_copies, 4);
  if (strcmp(name, "chain") == 0) return repeat(chain, 1024);
  if (strcmp(name, "memory-growth") == 0) return growth();
  tofrom(1);
  if (strcmp(name, "memory-peak") == 0) return peak_bytes();
  if (strcmp(name, "memory-object") == 0) return bytes_for_each_object();
  require(strcmp(name, "once") == 0, "the workload's name");
  return 0;
}

int main(int argc, char **argv) {
  require(argc > 1, "no workload is named");
  size = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
  threads = (int)size;
  double nanoseconds = measure(argv[1]);
  require(has_tool == wants_tool, "the tool's state");
  report("__tgt_target_kernel", nanoseconds);
  return 0;
}
