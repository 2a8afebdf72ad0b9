/* The OpenACC half: it finds its data on the device, whoever put it there. */
void scale(float *values, int length, float factor) {
#pragma acc parallel loop present(values[0 : length])
  for (int i = 0; i < length; i++) values[i] *= factor;
}
