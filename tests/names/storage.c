/* Each kind of storage, in either language. A comment that starts with MOVES lists the copies of the directives after
 * it, each as a name and its bytes. `?` is no name, and `~` marks one that may be missing in optimised code. */
#include <stdlib.h>

double global[11];
static double *global_pointer;
struct grid {
  int cells;
  double *mass, weights[12];
};

__attribute__((noinline)) void parameters(double *first, double *second, double *third, int n) {
  // MOVES first[0:n] 104, second[1:n+1] 112, third[:n+2] 120
#pragma acc enter data copyin(first[0 : n], second[1 : n + 1], third[ : n + 2])
#pragma omp target enter data map(to : first[0 : n], second[1 : n + 1], third[ : n + 2])
  // MOVES second[2:4] 32, third[3:5] 40, first[1:6] 48
#pragma acc update host(second[2 : 4], third[3 : 5]) device(first[1 : 6])
#pragma omp target update from(second[2 : 4], third[3 : 5]) to(first[1 : 6])
  // MOVES first[0:n] 104, third[:n+2] 120
#pragma acc exit data copyout(third[ : n + 2], first[0 : n]) delete(second[1 : n + 1])
#pragma omp target exit data map(from : third[ : n + 2], first[0 : n]) map(release : second[1 : n + 1])
}

__attribute__((noinline)) void kernel(double *in, double *out, int n) {
  double stack[16] = {0}, variable[n + 4];
  // MOVES in[2:n] 104, out[1:n+1] 112, stack 128, ~variable 136, global 88
#pragma acc parallel loop copyin(in[2 : n]) copyout(out[1 : n + 1])
#pragma omp target teams distribute parallel for map(to : in[2 : n]) map(from : out[1 : n + 1])
  for (int i = 2; i < 10; i++) out[i] = variable[i] = in[i] + stack[i] + global[i];
}

int main(int count, char **arguments) {
  int n = count + 12;
  double *a = calloc(32, 8), *b = calloc(32, 8), *c = calloc(32, 8), stack[9] = {0};
  static double kept[10];
  struct grid grid = {n, a};
  global_pointer = b;
  // MOVES stack 72, kept 80, global 88, global_pointer[0:n] 104, c[0:n+1] 112
#pragma acc data copyin(stack, kept, global) copy(global_pointer[0 : n]) copyout(c[0 : n + 1])
#pragma omp target data map(to : stack, kept, global) map(global_pointer[0 : n]) map(from : c[0 : n + 1])
  n += arguments == 0;
  // MOVES grid.mass[0:n] 104, grid.weights 96
#pragma acc data copyin(grid.mass[0 : n], grid.weights)
#pragma omp target data map(to : grid.mass[0 : n], grid.weights)
  n += arguments == 0;
  // A site keeps its names, whatever it is called with.
  parameters(a, b, c, n);
  parameters(c, a, b, n);
  kernel(a, b, n);
  kernel(b, c, n);
}
