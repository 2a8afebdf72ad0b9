// One launch for each kind of launch environment. The test reads them from the driver's log.
#include "check.h"

int main() {
  long sum = 1;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 30000; i++) sum += i;
  EQUAL(sum, 1 + 30000L * 29999 / 2);

  int limit = omp_get_gprivate_limit(0), ran = 0;
  printf("limit %d\n", limit);
#pragma omp target teams num_teams(3) dyn_groupprivate(fallback(null) : 1000) map(ran)
  ran = 1;
#pragma omp target teams num_teams(3) dyn_groupprivate(fallback(null) : limit + 1)
  {
  }
#pragma omp target teams distribute num_teams(3) dyn_groupprivate(limit + 1) reduction(+ : sum)
  for (int i = 0; i < 3; i++) sum = 1;
#pragma omp target teams ompx_bare num_teams(2, 3) thread_limit(4, 5)
  {
  }
  EQUAL(ran, 1);
  return finish();
}
