/* Kernels with few and many parameters, and use_device_ptr's fallbacks. */
#include "check.h"

#define FOUR(each, name) each(name##0) each(name##1) each(name##2) each(name##3)
#define SIXTEEN(each, name) FOUR(each, name##0) FOUR(each, name##1) FOUR(each, name##2) FOUR(each, name##3)
#define FORTY_EIGHT(each) SIXTEEN(each, a) SIXTEEN(each, b) SIXTEEN(each, c)
#define DECLARE(name) int name = ++count;
#define FOLD(name) hash = hash * 31 + name;

int main(void) {
  int count = 0;
  FORTY_EIGHT(DECLARE)
  unsigned long hash = 0, expected = 0;
  for (int value = 1; value <= count; value++) expected = expected * 31 + value;
#pragma omp target map(hash)
  {FORTY_EIGHT(FOLD)} EQUAL(hash, expected);

  char letter = 'a';
  float half = 0.5f;
  double quarter = 0.25, sum = 0;
#pragma omp target map(from : sum)
  sum = letter + half + quarter;
  CHECK(sum == 97.75);

  int mapped, absent, *to_mapped = &mapped, *nulled = &absent, *kept = &absent;
#pragma omp target data map(alloc : mapped)
  {
    void *on_device = omp_get_mapped_ptr(&mapped, omp_get_default_device());
#pragma omp target data use_device_ptr(fb_nullify : to_mapped, nulled) use_device_ptr(fb_preserve : kept)
    CHECK(to_mapped == on_device && on_device != &mapped), CHECK(nulled == NULL), CHECK(kept == &absent);
  }
  CHECK(nulled == &absent);
  return finish();
}
