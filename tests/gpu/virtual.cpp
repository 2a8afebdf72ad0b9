// Virtual calls on objects from the host, whose classes have their virtual tables in the image.
#include "check.h"

#pragma clang diagnostic ignored "-Wopenmp-mapping"

#pragma omp begin declare target
// The host's functions give other results, so a call to one of them shows even where it does not fault.
int bonus = 0;

struct Shape {
  virtual int sides() const;
};

struct Named {
  virtual int initial() const;
};

struct Square : Shape, Named {
  int count = 4;
  int sides() const override;
  int initial() const override;
};

// clang 22 does not register a class that is mapped only in an array.
struct Tile {
  virtual int area() const;
};

int Tile::area() const { return 1 + bonus; }
__attribute__((noinline)) int area_of(const Tile *volatile tile) { return tile->area(); }
int Shape::sides() const { return bonus; }
int Named::initial() const { return '?' + bonus; }
int Square::sides() const { return count + bonus; }
int Square::initial() const { return 's' + bonus; }
#pragma omp end declare target

__attribute__((noinline)) static int sides_on_host(const Shape *volatile shape) { return shape->sides(); }

int main() {
  bonus = 1000;
  Square square;
  Shape point;
  const Shape *shape = &square, *plain = &point;
  const Named *second_base = &square;
  int results[3] = {};
#pragma omp target data map(square, point)
#pragma omp target map(results)
  results[0] = shape->sides(), results[1] = second_base->initial(), results[2] = plain->sides();
  EQUAL(results[0], 4), EQUAL(results[1], 's'), EQUAL(results[2], 0);
  // The objects have been copied back.
  EQUAL(sides_on_host(shape), 1004), EQUAL(sides_on_host(plain), 1000);
  Tile tiles[2];
#pragma omp target map(tiles, results)
  results[0] = area_of(&tiles[1]);
  EQUAL(results[0], 1);
  return finish();
}
