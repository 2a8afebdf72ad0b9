/* Reductions across teams, which need a launch environment and its buffer. */
#include "check.h"

enum { COUNT = 30000 };

int main(void) {
  for (int round = 0; round < 3; round++) {
    long sum = round;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < COUNT; i++) sum += i;
    EQUAL(sum, round + (long)COUNT * (COUNT - 1) / 2);
  }

  double halves = 0;
  int largest = -1;
#pragma omp target teams distribute parallel for num_teams(9) reduction(+ : halves) reduction(max : largest)
  for (int i = 0; i < COUNT; i++) {
    halves += 0.5;
    largest = i % 977 > largest ? i % 977 : largest;
  }
  EQUAL(halves, COUNT / 2), EQUAL(largest, 976);

  int within_a_team = 0;
#pragma omp target parallel for reduction(+ : within_a_team) map(within_a_team)
  for (int i = 0; i < 100; i++) within_a_team += 2;
  EQUAL(within_a_team, 200);
  return finish();
}
