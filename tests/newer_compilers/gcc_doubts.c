/* With an argument, a data region is left with the last reference to an item whose map type gcc does not pass. */
#include <stdio.h>

int main(int count, char **arguments) {
  int values[4] = {0};
#pragma omp target enter data map(to : values)
#pragma omp target data map(present, from : values)
  {
#pragma omp target
    values[0] = 1;
#pragma omp target exit data map(release : values) if (count > 1)
  }
#pragma omp target exit data map(from : values)
  printf("%d\n", values[0]);
  return arguments == NULL;
}
