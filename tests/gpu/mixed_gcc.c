/* The other half of mixed.c, in gcc's OpenMP. */
void triple(int *values, int count) {
#pragma omp target teams distribute map(alloc : values[0 : count])
  for (int i = 0; i < count; i++) values[i] *= 3;
}
