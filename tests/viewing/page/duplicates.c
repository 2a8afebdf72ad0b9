/* Of 20 updates of `field`, the 8th and the 14th send the same bytes as the one before. */
enum { N = 1 << 18 };
static double field[N], weights[N], total;

int main(void) {
#pragma omp target data map(alloc : field)
  for (int step = 0; step < 20; step++) {
    if (step != 7 && step != 13) field[0] = step + 1;
#pragma omp target update to(field)
#pragma omp target map(to : weights) map(from : total)
    total = field[0] + weights[0];
  }
  return 0;
}
