// The harness makes the queued work fail. The argument says what the program does next, none of it a wait for that
// queue.
#include <openacc.h>
#include <stdio.h>
#include <string.h>

static int data[64];

int main(int argc, char **argv) {
  const char *next = argc > 1 ? argv[1] : "";
  void *block = acc_malloc(64);
#pragma acc parallel loop copyout(data) async(1)
  for (int i = 0; i < 64; i++) data[i] = i;
  puts("submitted");

  if (strcmp(next, "exit") == 0) return 0;
  if (strcmp(next, "exit with 7") == 0) return 7;
  if (strcmp(next, "free") == 0) acc_free(block);
  if (strcmp(next, "shutdown") == 0) acc_shutdown(acc_device_nvidia);
  if (strcmp(next, "other queue") == 0) {
    acc_wait_async(1, 2);
    acc_wait(2);
  }
  if (strcmp(next, "poll") == 0)
    while (!acc_async_test(1)) continue;
  puts("went on");
}
