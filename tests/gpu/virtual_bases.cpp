// Where a class or its last base has virtual bases and no virtual function, an object points at the end of its table.
#include "check.h"

#pragma clang diagnostic ignored "-Wopenmp-mapping"

#pragma omp begin declare target
struct Origin {
  long x = 7;
};

struct Placed : virtual Origin {
  long y = 8;
  Placed();
};

struct Named {
  virtual int initial() const;
};

struct Label : Named, Placed {
  int initial() const override;
};

Placed::Placed() = default;
int Named::initial() const { return '?'; }
int Label::initial() const { return 'l'; }
__attribute__((noinline)) long x_of(const Placed *placed) { return placed->x; }
#pragma omp end declare target

int main() {
  Placed placed;
  Label label;
  label.x = 9;
  long results[2] = {};
#pragma omp target map(placed, label, results)
  results[0] = x_of(&placed), results[1] = x_of(&label);
  EQUAL(results[0], 7), EQUAL(results[1], 9), EQUAL(x_of(&placed), 7), EQUAL(x_of(&label), 9);
  return finish();
}
