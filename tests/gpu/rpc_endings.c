/* The remote calls that end the program. The argument chooses one. */
#include "rpc_client.h"

static uint64_t leave(const int *status) { exit(*status); }

int main(int argc, char **argv) {
  const char *names[] = {"exit", "assert", "fortran", "unanswered", "store", "null", "fault", "host_exit"};
  int chosen = 0;
  while (argc > 1 && chosen < 8 && strcmp(argv[1], names[chosen]) != 0) chosen++;
  uintptr_t function = (uintptr_t)leave;
  puts("before");
#pragma omp target
  {
    remote_puts("kernel");
    int status = 5;
    if (chosen == 0) remote_end(EXIT, 3);
    if (chosen == 1) remote_fputs("Assertion failed\n", STDERR), remote_end(ABORT, 0);
    if (chosen == 2 || chosen == 6) {
      Port port = open_port(chosen == 2 ? (uint32_t)'f' << 24 : LIBC(PRINTF));
      // For the fault, this is the start of a format of 1,000 bytes, whose rest never comes.
      send_words(&port, 1000, 0, 0);
      receive(&port);
#ifdef __NVPTX__
      __builtin_trap();
#endif
    }
    if (chosen == 3) post(0x1234, 0);
    if (chosen == 4) remote_fprintf(STDOUT, "%n", &status);
    if (chosen == 5) remote_fputs("lost", 0);
    if (chosen == 7) remote_call(function, &status, sizeof status);
  }
  puts("after");
  return 0;
}
