/* One construct that a helper thread runs. */
int main(void) {
  int value = 0;
#pragma omp target teams num_teams(2) map(value) nowait
  {
#pragma omp atomic
    value++;
  }
#pragma omp taskwait
  return value == 0;
}
