// A library that uses NVTX's C++ wrapper.
#include <nvtx3/nvtx3.hpp>

namespace {
struct mesh {
  static constexpr char const *name{"mesh"};
};
} // namespace

extern "C" void scoped(void (*work)()) {
  NVTX3_FUNC_RANGE();
  const nvtx3::scoped_range_in<mesh> range{"refine"};
  work();
}
