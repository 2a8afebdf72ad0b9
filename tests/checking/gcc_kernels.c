// gcc's OpenACC and OpenMP in one program, on one device. The argument names the scene.
#include "twins.h"
#include <omp.h>
#include <openacc.h>
#include <unistd.h>

enum { N = 100, LARGE = 1 << 16 };

// Nothing of the program may run in another process but its kernels.
__attribute__((constructor)) static void announce(void) {
  if (getenv("ANNOUNCE")) puts("constructed");
}

static int whereabouts(void) {
  int on_device = 0, is_initial = 1, number = -1, teams = 0, limit = 0, threads = 0;
  pid_t processes[2] = {0};
  printf("before\n");
#pragma acc serial copyout(on_device) copy(processes)
  {
    on_device = acc_on_device(acc_device_not_host);
    pid_t *volatile own = malloc(sizeof *own);
    *own = getpid();
    processes[0] = *own;
    free(own);
    printf("in %d\n", on_device);
  }
#pragma omp target teams num_teams(3) thread_limit(2) device(1)                                                        \
    map(is_initial, number, teams, limit, threads, processes)
#pragma omp parallel num_threads(4)
  {
#pragma omp atomic
    threads++;
#pragma omp single
    {
      is_initial = omp_is_initial_device(), number = omp_get_device_num();
      teams = omp_get_num_teams(), limit = omp_get_thread_limit(), processes[1] = getpid();
    }
  }
  printf("%d %d %d %d %d\n", is_initial, number, teams, limit, threads);
  return processes[0] != getpid() && processes[1] != getpid() && processes[0] != processes[1];
}

// The larger copy does not fit a launch's message.
static int private_copies(void) {
  static int large[LARGE];
  struct {
    double scale;
    char tag;
  } small = {2, 'x'};
  double sums[2] = {0};
  large[LARGE - 1] = 3;
#pragma acc serial firstprivate(large, small) copy(sums) async
  sums[0] = ++large[LARGE - 1] * small.scale++;
#pragma acc wait
#pragma omp target firstprivate(large, small) map(sums)
  sums[1] = ++large[LARGE - 1] * small.scale++;
  return sums[0] == 8 && sums[1] == 8 && large[LARGE - 1] == 3 && small.scale == 2;
}

static int across_languages(void) {
  double weights[N] = {0}, seen = 0;
#pragma acc enter data copyin(weights)
  weights[5] = 1;
#pragma acc update device(weights) if (EITHER(0, 1))
#pragma omp target map(from : seen) // across_languages
  seen = weights[5];
#pragma acc exit data delete(weights)
  return seen == 1;
}

int main(int argc, char **argv) {
  const struct scene scenes[] = {
      {"whereabouts", whereabouts}, {"private_copies", private_copies}, {"across_languages", across_languages}};
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
