/* OpenMP's regions and declared variables, as gcc builds them for PTX. An argument names one part to run instead. */
#include "check.h"

enum { COUNT = 1000 };

int offsets[4] = {1, 2, 3, 4}, linked[16];
#pragma omp declare target(offsets)
#pragma omp declare target link(linked)

static int linked_at(int index) { return linked[index]; }

static int count_teams(int teams, int threads) {
  int count = 0;
#pragma omp target teams num_teams(teams) thread_limit(threads) map(from : count)
  count = omp_get_num_teams();
  return count;
}

/* gcc's device library keeps the count in one variable for all kernels, so this gives another the time to change it. */
static int count_teams_later(int teams) {
  int count = 0;
#pragma omp target teams num_teams(teams) thread_limit(1) map(from : count)
  {
    for (volatile int turn = 0; turn < 2000; turn++) {
    }
    count = omp_get_num_teams();
  }
  return count;
}

static long sum_up(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += i;
  return sum;
}

static void geometry(void) {
  int count = 0;
#pragma omp target
  {
  }
#pragma omp target teams num_teams(3) map(from : count)
  count = omp_get_num_teams();
  EQUAL(count, 3), EQUAL(count_teams(5, 4), 5), EQUAL(count_teams(2, 1000), 2), EQUAL(count_teams(5000, 1), 5000);
  EQUAL(sum_up(), COUNT * (COUNT - 1) / 2);
}

/* Every thread fills half of its stack while all of its team's are in use. */
static void stacks(void) {
  enum { TEAMS = 3, THREADS = 5, WORDS = 8 << 10, STEP = 64 };
  int intact = 0;
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) reduction(+ : intact)
#pragma omp parallel reduction(+ : intact)
  {
    volatile long words[WORDS];
    long mark = omp_get_team_num() * THREADS + omp_get_thread_num(), sum = 0;
    for (int i = 0; i < WORDS; i += STEP) words[i] = mark;
#pragma omp barrier
    for (int i = 0; i < WORDS; i += STEP) sum += words[i];
    intact += sum == mark * (WORDS / STEP);
  }
  EQUAL(intact, TEAMS * THREADS);
}

static void arguments(void) {
  struct {
    long count;
    double *values;
  } vector;
  double values[3] = {1, 2, 3}, weights[3] = {2, 4, 8}, factor = 2.5;
  char letter = 'a';
  vector.count = 3, vector.values = values;
#pragma omp target map(to : vector) map(vector.values[0 : 3]) firstprivate(weights, factor, letter)
  for (int i = 0; i < vector.count; i++) vector.values[i] *= weights[i] * factor + (letter - 'a'), weights[i] = 0;
  EQUAL(values[2], 60), EQUAL(weights[2], 8), CHECK(vector.values == values);
}

static void variables(int device) {
  int seen[3];
  offsets[0] = 100, linked[5] = 7;
#pragma omp target map(from : seen) map(to : linked) device(device)
  seen[0] = offsets[0]++, seen[1] = linked_at(5), seen[2] = omp_is_initial_device() ? -1 : omp_get_device_num();
  EQUAL(seen[0], 1), EQUAL(seen[1], 7), EQUAL(seen[2], device);
#pragma omp target update from(offsets) device(device)
  EQUAL(offsets[0], 2), CHECK(omp_target_is_present(offsets, device));

  // The next copy is elsewhere, since this takes the first one's place.
  void *filler = omp_target_alloc(sizeof linked, device);
  linked[5] = 8;
#pragma omp target data map(to : linked) device(device)
#pragma omp target map(from : seen) device(device)
  seen[1] = linked_at(5);
  EQUAL(seen[1], 8);
  omp_target_free(filler, device);
}

/* gcc's own constructor, which registers the PTX, comes after this one. */
static int early_count;
__attribute__((constructor)) static void count_early(void) {
  if (getenv("ASK_EARLY")) early_count = omp_get_num_devices();
}

int main(int argc, char **argv) {
  const char *part = argc > 1 ? argv[1] : "";
  if (strcmp(part, "repeat") == 0) {
    for (int round = 0; round < 20; round++) EQUAL(sum_up(), COUNT * (COUNT - 1) / 2);
  } else if (strcmp(part, "threads") == 0) {
#pragma omp parallel for num_threads(4)
    for (int round = 0; round < 40; round++) EQUAL(count_teams_later(1 + round), 1 + round);
  } else if (strcmp(part, "crowd") == 0) {
    EQUAL(sum_up(), COUNT * (COUNT - 1) / 2);
    CHECK(omp_target_alloc(strtoull(argv[2], NULL, 0), 0));
    EQUAL(sum_up(), COUNT * (COUNT - 1) / 2);
  } else if (strcmp(part, "count") == 0) {
    printf("%d devices, and %d at first\n", omp_get_num_devices(), early_count);
    EQUAL(count_teams(5, 4), 5);
  } else {
    geometry(), stacks(), arguments();
    for (int device = 0; device < omp_get_num_devices(); device++) variables(device);
  }
  return finish();
}
