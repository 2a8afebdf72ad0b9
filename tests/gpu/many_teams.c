/* Asks for 2^33 threads. The test reads what it gets from the driver's log. */
int main(void) {
  int last = 0;
#pragma omp target teams distribute parallel for num_teams(1 << 25) thread_limit(256) map(last)
  for (long i = 0; i < 1L << 33; i++)
    if (i == (1L << 33) - 1) last = 1;
  return 0;
}
