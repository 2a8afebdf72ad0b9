/* The remote calls that end the program. The argument chooses one. */
#include "rpc_client.h"

int main(int argc, char **argv) {
  const char *names[] = {"exit", "assert", "fortran", "unanswered", "store", "null", "fault"};
  int chosen = 0;
  while (argc > 1 && chosen < 7 && strcmp(argv[1], names[chosen]) != 0) chosen++;
  puts("before");
#pragma omp target
  {
    remote_puts("kernel");
    int count;
    if (chosen == 0) remote_end(EXIT, 3);
    if (chosen == 1) remote_fputs("Assertion failed\n", STDERR), remote_end(ABORT, 0);
    if (chosen == 2 || chosen == 6) {
      Port port = open_port(chosen == 2 ? (uint32_t)'f' << 24 : LIBC(PRINTF));
      // For the fault, this is the start of a format of 1,000 bytes, whose rest never comes.
      send_words(&port, 1000, 0, 0);
      receive(&port);
      __builtin_trap();
    }
    if (chosen == 3) post(0x1234, 0);
    if (chosen == 4) remote_fprintf(STDOUT, "%n", &count);
    if (chosen == 5) remote_fputs("lost", 0);
  }
  puts("after");
  return 0;
}
