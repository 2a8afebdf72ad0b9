/* Registers PTX as a newer gcc's program does, since Debian's is gcc 12.
 *
 * The arguments are the version and the PTX, and then the steps to take. REQUIRES in the environment has the bits of
 * `requires`. It prints the addresses of its two `indirect` functions.
 */
#define CHECK_WITHOUT_DIRECTIVES
#include "check.h"

void GOMP_offload_register_ver(unsigned version, const void *host, int kind, const void *image);
void GOMP_target_ext(int device, void (*region)(void *), size_t count, void **, size_t *, unsigned short *,
                     unsigned flags, void **depend, const intptr_t *limits);
void acc_init(int kind), acc_shutdown(int kind);

enum { NVIDIA = 5, AMD = 8, TEAMS = 1 << 8, THREAD_LIMIT = 2 << 8 };

static void region(void *slots) { puts("on the host's processors"); }
static int first(void) { return 1; }
static int second(void) { return 2; }

static void (*const regions[])(void *) = {region};
static int (*const indirect[])(void) = {first, second};
static const void *const host[] = {regions, regions + 1, NULL, NULL, indirect, indirect + 2};

static struct Part {
  const char *code;
  size_t bytes;
} part;

static const struct Kernel {
  const char *name;
  unsigned short dimensions[3];
} kernel = {"region"};

static struct {
  uintptr_t requirements;
  const struct Part *parts;
  unsigned part_count;
  const char *const *variables;
  unsigned variable_count;
  const struct Kernel *kernels;
  unsigned kernel_count, indirect_count;
} image = {0, &part, 1, NULL, 0, &kernel, 1, 2};

static void target(intptr_t teams) {
  const intptr_t limits[] = {teams * 65536 + TEAMS, THREAD_LIMIT, 0};
  GOMP_target_ext(-1, region, 0, NULL, NULL, NULL, 0, NULL, limits);
}

int main(int argc, char **argv) {
  unsigned version = strtoul(argv[1], NULL, 0);
  const void *table = version >> 16 > 1 ? (const void *)&image : (const void *)&image.parts;
  part = (struct Part){argv[2], strlen(argv[2]) + 1};
  const char *requirements = getenv("REQUIRES");
  image.requirements = requirements ? strtoul(requirements, NULL, 0) : 0;
  printf("%zu %zu\n", (size_t)first, (size_t)second);
  GOMP_offload_register_ver(version, host, NVIDIA, table);
  for (char **step = argv + 3; *step; step++) {
    if (strcmp(*step, "amd") == 0) GOMP_offload_register_ver(version, host, AMD, table);
    if (strcmp(*step, "init") == 0) acc_init(NVIDIA);
    if (strcmp(*step, "shutdown") == 0) acc_shutdown(NVIDIA);
    if (strcmp(*step, "target") == 0) target(-2);
    if (strcmp(*step, "teams") == 0) target(0);
  }
  return 0;
}
