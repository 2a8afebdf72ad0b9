/* A kernel prints through NVIDIA's driver, and its lines come between the host's. */
#include "directives.h"

int main(void) {
  puts("before");
  KERNEL()
  for (int i = 0; i < 1; i++) printf("kernel %d %s %.1f\n", i + 1, "two", 3.0);
  puts("after");
  fflush(stdout);
  return finish();
}
