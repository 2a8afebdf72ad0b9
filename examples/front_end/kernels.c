// On a CPU device, a kernel is a C function whose parameters are integers and pointers of 8 bytes.
#include <stddef.h>

void scale(double *vector, size_t length, const double *factor) {
  for (size_t i = 0; i < length; i++) vector[i] *= *factor;
}
