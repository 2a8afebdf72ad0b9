// A virtual call on an object from the host runs the device's function. The argument is a library to open, if any.
#include "check.h"
#include "shapes.h"

static int sides_on(int device, const Shape *shape) {
  int sides = 0;
#pragma omp target device(device) map(from : sides) firstprivate(shape)
  sides = shape->sides();
  return sides;
}

int main(int argc, char **argv) {
  Square square;
  const Named *second_base = &square;
  for (int device = 0; device < 2; device++) {
    int initial = 0, own_sides = 0;
#pragma omp target data device(device) map(to : square)
    {
#pragma omp target device(device) map(from : initial, own_sides) map(to : square)
      {
        bonus = 100 * (device + 1);
        Square own;
        const Shape *volatile shape = &own;
        initial = second_base->initial(), own_sides = shape->sides();
      }
      EQUAL(initial, 's' + 100 * (device + 1)), EQUAL(own_sides, 104 + 100 * device);
#pragma omp target data device(device) use_device_addr(square)
      EQUAL(sides_on(device, &square), 104 + 100 * device);
    }
  }

  // The program's own image knows nothing of the library's class.
  for (int round = 0; argc > 1 && round < 2; round++) {
    void *library = dlopen(argv[1], RTLD_NOW);
    auto triangle_on = reinterpret_cast<const Shape *(*)(int)>(dlsym(library, "triangle_on"));
    EQUAL(sides_on(1, triangle_on(1)), 3);
    reinterpret_cast<void (*)(int)>(dlsym(library, "release_from"))(1);
    EQUAL(dlclose(library), 0);
  }
  return finish();
}
