// Has the device wait for the host, and with the argument "hang" is killed in a kernel that has more work behind it.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#pragma acc routine(usleep) seq
#pragma acc routine(kill) seq

enum { N = 1 << 16 };

static void hang(void) {
  static double field[N];
  // The host's memory is the device's too, so the kernel can wait until all is queued.
  static volatile int is_queued;
  const size_t flag = (size_t)&is_queued;
  const int process = getpid();
#pragma acc serial async(2) copy(field) // hangs
  {
    while (!*(volatile int *)flag) usleep(1000);
    usleep(300000);
    kill(process, SIGKILL);
    while (*(volatile int *)flag) field[0]++;
  }
#pragma acc parallel loop async(2) copy(field) // never starts
  for (int i = 0; i < N; i++) field[i]++;
  is_queued = 1;
  pause();
}

int main(int count, char **arguments) {
  if (count > 1 && strcmp(arguments[1], "hang") == 0) hang();
  static double a[N], b[N];
  for (int step = 0; step < 5; step++) {
#pragma acc parallel loop async(1) copy(a)
    for (int i = 0; i < N; i++) a[i] += i;
#pragma acc parallel loop copy(b)
    for (int i = 0; i < N; i++) b[i] += i;
#pragma acc wait
#pragma acc parallel loop copy(a) // before the gap
    for (int i = 0; i < N; i++) a[i] *= 0.5;
    usleep(60000);
#pragma acc parallel loop copy(b) // after the gap
    for (int i = 0; i < N; i++) b[i] *= 0.5;
  }
}
