// Correct programs whose kernel cannot leave the process. A macro chooses the reason.
#include <openacc.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int step;

__attribute__((noinline)) static int one(void) {
#ifdef ORDINARY
  return step;
#elif defined ROUTINE
  return acc_get_num_devices(acc_device_host);
#else
  return 1;
#endif
}

static int run(void) {
  int result = 0;
#ifdef POINTER
  int (*volatile function)(void) = one;
#else
#define function one
#endif
#pragma omp target map(from : result)
  result = function();
  return result;
}

int main(void) {
  step = 1;
  int status = run() - 1;
#ifdef FORKS
  if (fork() == 0) return run() - 1;
  wait(&status);
#endif
  return status;
}
