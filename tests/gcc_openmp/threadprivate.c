/* The host's workers keep their threadprivate data, when a library runs a region. With -DVARIABLE, it is defined here.
 */
#include <stdio.h>

extern int own;
#pragma omp threadprivate(own)
#ifdef VARIABLE
int own;
#endif

int small_team(void);

int main(void) {
  int kept = 0;
#pragma omp parallel num_threads(6)
  own = 1;
  int threads = small_team();
#pragma omp parallel num_threads(6) reduction(+ : kept)
  kept += own;
  printf("%d %d\n", threads, kept);
  return 0;
}
