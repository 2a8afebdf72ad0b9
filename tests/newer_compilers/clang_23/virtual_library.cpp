// A library with a class of its own, for virtual.cpp.
#include "shapes.h"
#include <omp.h>

struct Triangle : Shape {
  int sides() const override { return omp_is_initial_device() ? -3 : 3; }
};

static Triangle triangle;

// Gives the device address.
extern "C" const Shape *triangle_on(int device) {
#pragma omp target enter data device(device) map(to : triangle)
#pragma omp target device(device) map(to : triangle)
  triangle.sides();
  return static_cast<Triangle *>(omp_get_mapped_ptr(&triangle, device));
}

extern "C" void release_from(int device) {
#pragma omp target exit data device(device) map(release : triangle)
}
