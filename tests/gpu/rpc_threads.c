/* Says whether there is a server, and waits for it to sleep. With -DCALLS, a kernel makes a remote call. */
#include "check.h"
#include <glob.h>
#include <unistd.h>

#ifdef CALLS
#pragma omp begin declare target
uint64_t __llvm_omp_host_call(void *function, void *bytes, size_t size)
#if !defined(__NVPTX__) && !defined(__AMDGPU__)
{
  return 0;
}
#else
    ;
#endif
#pragma omp end declare target
#endif

/* How often the server's thread has left the processor, or -1 if there is none. */
static long server_switches(void) {
  glob_t threads;
  long switches = -1;
  glob("/proc/self/task/*/status", 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    char status[4096] = "";
    FILE *file = fopen(threads.gl_pathv[i], "r");
    if (!file) continue;
    if (fread(status, 1, sizeof status - 1, file) && strstr(status, "offload-rpc"))
      switches = strstr(status, "(sleeping)") ? strtol(strstr(status, "ctxt_switches:") + 14, NULL, 10) : 0;
    fclose(file);
  }
  globfree(&threads);
  return switches;
}

int main(int argc, char **argv) {
#pragma omp target
#ifdef CALLS
  if (argc > 1) __llvm_omp_host_call(argv, &argc, sizeof argc);
#else
  if (argc > 1) printf("the driver prints this\n");
#endif
  // A thread that goes on polling never lets this end.
  long before, after = server_switches();
  do before = after, usleep(50000), after = server_switches();
  while (after == 0 || after != before);
  puts(after < 0 ? "no server" : "a sleeping server");
  return 0;
}
