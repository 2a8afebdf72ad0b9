// More deferred regions than there are helper threads, with all that has to happen at a region's end.
#include "check.h"
#include <atomic>

constexpr int REGIONS = 24;

struct List {
  int *values, count;
};
#pragma omp declare mapper(List list) map(list, list.values[0 : list.count])

static std::atomic<int> alive;

struct Counted {
  int value = 5;
  Counted() { created(); }
  Counted(const Counted &other) : value(other.value) { created(); }
  ~Counted() { destroyed(); }
#ifdef __NVPTX__
  static void created() {}
  static void destroyed() {}
#else
  static void created() { alive++; }
  static void destroyed() { alive--; }
#endif
};

static int values[REGIONS][4], sums[REGIONS], copied[REGIONS], shared[REGIONS];
static List lists[REGIONS];

static void issue(int region) {
  List &list = lists[region] = {values[region], 4};
  int &sum = sums[region], &copy = copied[region];
  Counted counted;
#pragma omp target thread_limit(1) nowait map(list)
  list.values[3] = region;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32) nowait map(sum) reduction(+ : sum)
  for (int i = 0; i < 10; i++) sum += region;
  // Whichever ends last copies back what all have written.
#pragma omp target thread_limit(1) nowait map(shared)
  shared[region]++;
#pragma omp target thread_limit(1) nowait map(from : copy) firstprivate(counted)
  copy = counted.value;
}

int main() {
  for (int region = 0; region < REGIONS; region++) issue(region);
#pragma omp taskwait
  for (int region = 0; region < REGIONS; region++) {
    EQUAL(values[region][3], region), EQUAL(sums[region], 10 * region), EQUAL(shared[region], 1);
    EQUAL(copied[region], 5), CHECK(lists[region].values == values[region] && !PRESENT(values[region]));
  }
  EQUAL(alive, 0);
  // An unfinished one keeps its lock while others wait for that.
  for (int turn = 0; turn < 20 * REGIONS; turn++) {
    int *count = &shared[turn % REGIONS];
#pragma omp target thread_limit(1) nowait map(count[0 : 1]) depend(mutexinoutset : count[0])
    count[0]++;
  }
#pragma omp taskwait
  for (int count : shared) EQUAL(count, 21);
  for (int region = 0; region < REGIONS; region++) {
#pragma omp target thread_limit(1) nowait
    printf("kernel\n");
  }
#pragma omp taskwait
  puts("host");
  return finish();
}
