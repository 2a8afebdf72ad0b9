// Reaches its directives through a portability layer, the standard library and a library of its own.
#include "Kokkos_Mock.h"
#include <algorithm>
#include <functional>
#include <vector>

namespace mesh {
void refresh(const Kokkos::View<char> &view) {
  Kokkos::deep_copy(view); // refresh
}
} // namespace mesh

// It is in `relay.c`.
extern "C" void relay(void (*work)(void *), void *argument);

static void copy(void *view) {
  Kokkos::deep_copy(*static_cast<Kokkos::View<char> *>(view)); // copy
  asm volatile("");
}

int main() {
  const Kokkos::View<char> density(100); // density
  const Kokkos::View<char> energy(200);  // energy
  const std::vector<Kokkos::View<char>> others{Kokkos::View<char>(300)};
  Kokkos::View<char> relayed(400);
  Kokkos::deep_copy(density); // direct
  const std::function<void(const Kokkos::View<char> &)> each = [](const auto &view) {
    Kokkos::deep_copy(view); // lambda
    asm volatile("");
  };
  std::for_each(others.begin(), others.end(), each);               // for_each
  relay(copy, &relayed);                                           // relay
  Kokkos::parallel_for(4, [step = 2](int i) { return i * step; }); // kernel
  const Kokkos::View<char> *views[] = {&energy};
  for (const auto *view : views) mesh::refresh(*view); // mesh
  asm volatile("");
}
