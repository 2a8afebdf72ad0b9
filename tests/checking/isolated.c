// What sets an isolated device apart. The argument names a scene.

#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int helper(void) {
  int id = 0;
#pragma omp target map(from : id)
  id = getpid();
  return id;
}

static void prints(void) {
  printf("before\n");
#pragma omp target device(1)
  printf("on device %d, initial %d\n", omp_get_device_num(), omp_is_initial_device());
  printf("apart %d, children %d\n", helper() != getpid(), wait(NULL) != -1);
}

static void settings(void) {
#pragma omp target
  printf("%s, %s\n", getenv("OMP_TOOL"), getenv("OFFLOAD_TOOLS") ? "some" : "none");
}

static void faults(void) {
  int *host = calloc(1, sizeof(int));
#pragma omp target // faults
  {
    printf("last words\n");
    *host = 1;
  }
  free(host);
}

static void loses_helper(void) {
#pragma omp target // loses
  raise(SIGKILL);
}

// The helper is in a kernel that never ends, and has the program's output open.
static void dies(void) {
  int program = getpid();
#pragma omp target
  {
    kill(program, SIGKILL);
    for (;;) pause();
  }
}

static void threads(void) {
  long total = 0;
#pragma omp parallel for num_threads(8) reduction(+ : total)
  for (int i = 0; i < 2000; i++) {
    int twice = 0;
#pragma omp target map(from : twice)
    twice = 2 * i;
    total += twice;
  }
  printf("%ld\n", total);
}

static void forks(void) {
  int first = helper(), status = 0;
  if (fork() == 0) _exit(helper() == 0);
  wait(&status);
  printf("child %d, same helper %d\n", WEXITSTATUS(status), helper() == first);
}

static void rounds(void) {
  volatile float three = 3;
  float on_device = three;
  enum { DOWNWARD = 3 };
  __builtin_set_flt_rounds(DOWNWARD);
#pragma omp target map(tofrom : on_device)
  on_device = 1 / on_device;
  printf("%a %a\n", 1 / three, on_device);
}

static long new_page(void) { return (long)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static void distance(void) {
  long device = 0;
#pragma omp target map(from : device)
  device = new_page();
  printf("%ld\n", labs(new_page() - device) >> 40);
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {{"prints", prints},      {"settings", settings}, {"faults", faults},
                {"loses", loses_helper}, {"dies", dies},         {"threads", threads},
                {"forks", forks},        {"rounds", rounds},     {"distance", distance}};
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
    if (argc > 1 && strcmp(argv[1], scenes[i].name) == 0) scenes[i].play();
}
