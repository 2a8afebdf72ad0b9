/* One of each construct, for a tool to hear. The expected logs have these line numbers. */
#include <omp.h>

int main(void) {
  int a[4] = {0}, b[2] = {0};
#pragma omp target enter data map(to : a)
#pragma omp target teams num_teams(2) map(from : b)
  b[0] = b[1] = a[0];
#pragma omp target update from(a[1 : 2])
#pragma omp target exit data map(delete : a)
  return 0;
}
