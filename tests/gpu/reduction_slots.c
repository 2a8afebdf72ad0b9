/* A reduction with more teams than its buffer has slots, so that all slots are used, and some twice. */
#include "check.h"

enum { TEAMS = 1100 };

int main(void) {
  long sum = 0, teams = 0;
#pragma omp target teams num_teams(TEAMS) thread_limit(1) reduction(+ : sum, teams)
  sum += omp_get_team_num(), teams++;
  EQUAL(teams, TEAMS), EQUAL(sum, TEAMS * (TEAMS - 1) / 2);
  return finish();
}
