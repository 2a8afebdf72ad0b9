/* Ends with an error about `missing`, while nobody listens. */
#include <stdlib.h>

int main(int count, char **arguments) {
  double *there = calloc(8, 8), *missing = calloc(8, 8);
#pragma acc enter data copyin(there[0 : 8], missing[0 : 2])
#pragma omp target enter data map(to : there[0 : 8], missing[0 : 2])
#pragma acc data copy(there[0 : 8], missing[0 : 8])
#pragma omp target data map(there[0 : 8], missing[0 : 8])
  count++;
}
