/* A library with a region, whose team is smaller than its callers'. With -DVARIABLE, one with only a variable. */
#ifdef VARIABLE
int own;
#pragma omp threadprivate(own)
#else
int small_team(void) {
  int threads = 0;
#pragma omp target parallel num_threads(2) reduction(+ : threads) map(threads)
  threads++;
  return threads;
}
#endif
