/* Correct, but ThreadSanitizer knows that only if Archer tells it of the barrier. An argument leaves that out. */
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int shared = 0, seen = 0;
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) shared = 1;
    if (argc == 1) {
#pragma omp barrier
    }
    if (omp_get_thread_num() == 1) seen = shared;
  }
#pragma omp target map(seen)
  seen++;
  printf("%d\n", seen);
}
