/* The OpenACC half of mixed.c. */
void triple(int *values, int count) {
#pragma acc parallel loop present(values[0 : count])
  for (int i = 0; i < count; i++) values[i] *= 3;
}
