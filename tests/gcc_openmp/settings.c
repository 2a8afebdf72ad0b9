/* A region starts like a new initial thread. Without tasks in the program, it runs in place where it can. */
#include "check.h"
#include <sys/wait.h>
#include <unistd.h>

struct settings {
  int threads, dynamic, chunk, levels, limit, teams, max_teams, default_device;
  omp_sched_t schedule;
};

static struct settings current(void) {
  struct settings now = {.threads = omp_get_max_threads(),
                         .dynamic = omp_get_dynamic(),
                         .levels = omp_get_max_active_levels(),
                         .limit = omp_get_thread_limit(),
                         .teams = omp_get_num_teams(),
                         .max_teams = omp_get_max_teams(),
                         .default_device = omp_get_default_device(),
                         .schedule = omp_sched_auto};
  omp_get_schedule(&now.schedule, &now.chunk);
  return now;
}

static void change(int value) {
  omp_set_num_threads(value), omp_set_dynamic(value % 2), omp_set_schedule(omp_sched_guided, value);
  omp_set_max_active_levels(value), omp_set_default_device(value % 4);
}

#define SAME(first, second) CHECK(memcmp(&(first), &(second), sizeof(first)) == 0)

static void nothing_leaks(struct settings fresh) {
  struct settings inside, before = current();
  for (int round = 0; round < 2; round++) {
#pragma omp target map(from : inside)
    inside = current(), change(6);
    SAME(inside, fresh);
#pragma omp target teams num_teams(3) thread_limit(2)
    {
    }
    struct settings after = current();
    SAME(after, before);
  }
}

static void workers_know_their_device(void) {
  for (int device = 0; device <= omp_get_num_devices(); device++) {
    int right = 0, initial = 0;
#pragma omp target device(device) map(right, initial)
    {
      omp_set_default_device(2);
#pragma omp parallel num_threads(3) reduction(+ : right, initial)
      right += omp_get_device_num() == device && omp_get_default_device() == 2, initial += omp_is_initial_device();
    }
    EQUAL(right, 3), EQUAL(initial, device == HOST ? 3 : 0);
#pragma omp parallel num_threads(3)
    CHECK(omp_is_initial_device() && omp_get_device_num() == HOST);
  }
}

static void each_device_has_its_own_number_of_teams(void) {
  int teams[2] = {0}, threads[2] = {0};
#pragma omp target device(3)
  omp_set_num_teams(4), omp_set_teams_thread_limit(2);
  for (int index = 0; index < 2; index++) {
#pragma omp target teams device(3 - index) map(teams, threads)
#pragma omp parallel num_threads(3)
#pragma omp masked
    teams[index]++, threads[index] = omp_get_num_threads();
  }
  EQUAL(teams[0], 4), EQUAL(threads[0], 2), EQUAL(teams[1], 1), EQUAL(threads[1], 3), EQUAL(omp_get_max_teams(), 5);
}

static void workers_are_kept(void) {
  int workers[2] = {0};
  for (int round = 0; round < 2; round++) {
#pragma omp target parallel num_threads(2) map(workers)
    if (omp_get_thread_num() == 1) workers[round] = gettid();
  }
  CHECK(workers[0] != 0), EQUAL(workers[1], workers[0]);
}

static void a_forked_child_starts_workers_of_its_own(void) {
  int status = 0, threads = 0;
  /* A fork that cannot end the workers must not count for the next one. */
#pragma omp parallel num_threads(2)
#pragma omp masked
  if (fork() == 0) _exit(0);
  wait(NULL);
  if (fork() == 0) {
    alarm(20);
#pragma omp target parallel num_threads(2) reduction(+ : threads) map(threads)
    threads++;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    _exit(threads);
  }
  wait(&status);
  EQUAL(WEXITSTATUS(status), 4);
}

int main(int count, char **arguments) {
  struct settings fresh = current();
#ifdef WITH_A_TASK
#pragma omp task
  CHECK(omp_is_initial_device());
#endif
  workers_know_their_device();
  omp_set_num_teams(5);
  if (count < 2 || strcmp(arguments[1], "on_libomp") != 0) each_device_has_its_own_number_of_teams();
  if (count < 2) workers_are_kept(), a_forked_child_starts_workers_of_its_own();
  change(61);
  nothing_leaks(fresh);
  omp_set_dynamic(0);
#pragma omp parallel num_threads(2)
  nothing_leaks(fresh);
  return finish();
}
