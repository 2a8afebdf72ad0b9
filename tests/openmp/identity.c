/* Device code knows where it is, and that it is alone there. */
#include "check.h"

int marker = 1;
#pragma omp declare target enter(marker)
int read_marker(void) { return marker; }
#pragma omp declare target enter(read_marker) indirect

/* The header answers omp_is_initial_device by itself, so this is the routine that a library would call. */
extern int is_initial(void) __asm__("omp_is_initial_device");

int main(void) {
  int devices = omp_get_num_devices();
  EQUAL(HOST, devices), EQUAL(omp_get_device_num(), devices), EQUAL(is_initial(), 1);
  for (int device = 0; device <= devices; device++) {
    int number = -1, initial = -1, in_team = -1;
#pragma omp target device(device) map(from : number, initial, in_team)
    {
      number = omp_get_device_num();
      initial = is_initial();
#pragma omp parallel num_threads(2)
      if (omp_get_thread_num() == omp_get_num_threads() - 1) in_team = omp_get_device_num();
    }
    EQUAL(number, device), EQUAL(in_team, device), EQUAL(initial, device == devices);
  }

  int (*function)(void) = read_marker, seen = 0;
  marker = 2;
#pragma omp target map(from : seen)
  seen = function();
  EQUAL(seen, 1);

#pragma omp parallel num_threads(3)
  {
    int iterations = 0, threads = 0;
#pragma omp target map(iterations, threads)
    {
      threads = omp_get_num_threads();
#pragma omp for
      for (int i = 0; i < 30; i++) iterations++;
    }
    EQUAL(threads, 1), EQUAL(iterations, 30);

    /* For these, clang asks for one team. */
#pragma omp target map(iterations)
#pragma omp for
    for (int i = 0; i < 30; i++) iterations++;
#pragma omp target teams distribute parallel for num_teams(1) reduction(+ : iterations)
    for (int i = 0; i < 30; i++) iterations++;
    EQUAL(iterations, 90);
  }
  return finish();
}
