// Copies back of objects whose pointers to virtual tables are translated. With an argument, a copy cuts such a pointer.
#include "check.h"
#include <csignal>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

#pragma clang diagnostic ignored "-Wopenmp-mapping"

#pragma omp begin declare target
struct Counter final {
  long count = 3;
  long *step = nullptr;
  virtual long get() const;
};

long Counter::get() const { return count; }
#pragma omp end declare target

// More than is copied back at a time, on any device.
constexpr size_t COUNT = 200000, BYTES = COUNT * sizeof(Counter);

static Counter *counters;
static char *guarded_page;
static uintptr_t table_during_copy;

static uintptr_t table_of(const Counter *counter) {
  uintptr_t table = 0;
  memcpy(&table, static_cast<const void *>(counter), sizeof table);
  return table;
}

// Sees what another thread would in the middle of the copy. That may start at either end.
static void look_during_copy(int) {
  table_during_copy = table_of(counters + COUNT / 8) | table_of(counters + COUNT / 8 * 3);
  mprotect(guarded_page, 1, PROT_READ | PROT_WRITE);
}

static void the_host_never_has_the_devices_table() {
  void *memory = mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Counter *all = counters = new (memory) Counter[COUNT];
  Counter first;
  long step = 5, *middle_step = all[COUNT / 2].step = &step;
  guarded_page = static_cast<char *>(memory) + BYTES / 4 / getpagesize() * getpagesize();
#pragma omp target enter data map(to : all[ : COUNT])
#pragma omp target enter data map(to : all[COUNT / 2].step[ : 1])
#pragma omp target map(first)
  all[COUNT - 1].count = first.get() + *all[COUNT / 2].step;
  signal(SIGSEGV, look_during_copy);
  mprotect(guarded_page, 1, PROT_READ);
#pragma omp target update from(all[ : COUNT])
  signal(SIGSEGV, SIG_DFL);
  CHECK(table_during_copy == table_of(&first)), CHECK(all[COUNT / 2].step == middle_step);
  size_t right = 0;
  for (size_t i = 0; i < COUNT; i++) right += table_of(all + i) == table_of(&first) && all[i].count == 3;
  EQUAL(right, COUNT - 1), EQUAL(all[COUNT - 1].get(), 8);
}

static void in_two_copies(size_t cut) {
  Counter counter;
  char back[sizeof counter];
  void *copy = omp_target_alloc(sizeof counter, 0);
  EQUAL(omp_target_memcpy(copy, &counter, sizeof counter, 0, 0, 0, HOST), 0);
  EQUAL(omp_target_memcpy(back, copy, cut, 0, 0, HOST, 0), 0);
  EQUAL(omp_target_memcpy(back, copy, sizeof counter - cut, cut, cut, HOST, 0), 0);
  if (cut >= sizeof(void *)) EQUAL(memcmp(back, static_cast<void *>(&counter), sizeof back), 0);
  omp_target_free(copy, 0);
}

int main(int count, char **) {
  the_host_never_has_the_devices_table();
  in_two_copies(count > 1 ? 3 : 11);
  return finish();
}
