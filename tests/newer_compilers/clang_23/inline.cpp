// Each library that is built from this has the same region, under one id. FUNCTION names its entry.

template <typename T> __attribute__((always_inline)) inline T scaled(T value, T factor) {
#pragma omp target map(value)
  value *= factor;
  return value;
}

extern "C" int FUNCTION(const char *, int two) { return scaled(21, two) != 42; }
