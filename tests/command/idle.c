/* Has OpenMP for the host, and a kernel that runs only if there is an argument. */
int work(int count) {
  int sum = 0;
#pragma omp parallel reduction(+ : sum)
  sum++;
#ifndef HOST_ONLY
  if (count > 1) {
#pragma omp target map(sum)
    sum++;
  }
#endif
  return sum == 0;
}

#ifndef LIBRARY
int main(int count, char **arguments) { return work(count); }
#endif
