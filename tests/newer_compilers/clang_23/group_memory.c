/* dyn_groupprivate on a CPU device. With an argument, it asks for too much and allows no fallback. */
#include "check.h"

enum { TEAMS = 2, THREADS = 3, LAUNCHERS = 4 };

struct answers {
  size_t size;
  omp_memspace_handle_t space;
  int has_pointer, has_native_pointer;
};

static struct answers ask(void) {
  char *start = omp_get_dyn_gprivate_ptr(0, omp_access_cgroup);
  size_t size = omp_get_dyn_gprivate_size(omp_access_cgroup);
  if (start) memset(start, 1, size);
  return (struct answers){size, omp_get_dyn_gprivate_memspace(omp_access_cgroup),
                          start && omp_get_dyn_gprivate_ptr(8, omp_access_cgroup) == start + 8,
                          omp_get_dyn_gprivate_nofb_ptr(0, omp_access_cgroup) != NULL};
}

#define EXPECT(got, ...) CHECK(memcmp(&(got), &(struct answers){__VA_ARGS__}, sizeof(got)) == 0)

/* A team's threads and tasks share its block, which is no other team's or kernel's. */
static void use_in_teams(int mark) {
  int wrong = 0, bytes = (THREADS + mark) * sizeof(int);
  uintptr_t blocks[TEAMS] = {0};
#pragma omp target teams num_teams(TEAMS) dyn_groupprivate(bytes) reduction(+ : wrong) map(blocks)
  {
    int *own = omp_get_dyn_gprivate_ptr(0, omp_access_cgroup), value = 10 * mark + omp_get_team_num();
    blocks[omp_get_team_num()] = (uintptr_t)own;
#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < THREADS; i++) {
#pragma omp task
      *(int *)omp_get_dyn_gprivate_ptr(i * sizeof(int), omp_access_cgroup) = value;
    }
    for (int i = 0; i < THREADS; i++) wrong += own[i] != value;
    wrong += omp_get_dyn_gprivate_size(omp_access_cgroup) != (size_t)bytes;
  }
  EQUAL(wrong, 0), CHECK(blocks[0] != blocks[1] && blocks[0] % 16 == 0);
}

int main(int argc, char **argv) {
  size_t limit = omp_get_gprivate_limit(0, omp_access_cgroup);
  EQUAL(limit, 1 << 20), EQUAL(omp_get_gprivate_limit(HOST, omp_access_cgroup), 0);
  struct answers got = ask();
  EXPECT(got, 0, omp_null_mem_space, 0, 0);
#pragma omp target dyn_groupprivate(fallback(abort) : limit + (argc > 1)) map(from : got)
  got = ask();
  EXPECT(got, limit, omp_cgroup_mem_space, 1, 1);
#pragma omp target map(from : got)
  got = ask();
  EXPECT(got, 0, omp_null_mem_space, 0, 0);
#pragma omp target dyn_groupprivate(fallback(null) : limit + 1) map(from : got)
  got = ask();
  EXPECT(got, 0, omp_null_mem_space, 0, 0);
#pragma omp target dyn_groupprivate(limit + 1) map(from : got) nowait
  got = ask();
#pragma omp taskwait
  EXPECT(got, limit + 1, omp_default_mem_space, 1, 0);
  EQUAL(omp_get_default_device(), 0);

  use_in_teams(1), use_in_teams(2);
#pragma omp parallel for num_threads(LAUNCHERS)
  for (int round = 0; round < 10 * LAUNCHERS; round++) {
    struct answers own;
#pragma omp target dyn_groupprivate(16 + round) map(from : own)
    own = ask();
    EXPECT(own, 16 + round, omp_cgroup_mem_space, 1, 1);
  }
  return finish();
}
