// Has the device wait for the host, and with the argument "hang" is killed in a kernel that has more work behind it.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma acc routine(pause) seq
#pragma acc routine(close) seq

enum { N = 1 << 16 };

static void hang(void) {
  static double field[N];
  int ends[2];
  if (pipe(ends) != 0) abort();
  const int started = ends[1];
#pragma acc serial async(2) copy(field) // hangs
  field[0] = (close(started), pause());
#pragma acc parallel loop async(2) copy(field) // never starts
  for (int i = 0; i < N; i++) field[i]++;
  char none = 0;
  if (read(ends[0], &none, 1) != 0) abort();
  usleep(300000);
  raise(SIGKILL);
}

int main(int count, char **arguments) {
  if (count > 1 && strcmp(arguments[1], "hang") == 0) hang();
  static double a[N], b[N];
  usleep(100000);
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
