// A portability layer in Kokkos's style, which has all its users' directives on a few lines of its own.
#pragma once
#include <cstddef>

namespace Kokkos {
namespace Impl {
template <class T> struct DeepCopy {
  DeepCopy(T *data, std::size_t count) {
#pragma omp target update to(data[0 : count])
  }
};

template <class Functor> struct ParallelFor {
  Functor functor;
  int count;

  void execute() const {
    Functor body = functor;
    const int end = count;
#pragma omp target
    for (int i = 0; i < end; i++) body(i);
  }
};
} // namespace Impl

template <class T> struct View {
  T *data;
  std::size_t count;

  explicit View(std::size_t count) : data(new T[count]()), count(count) {
    T *own = data;
#pragma omp target enter data map(alloc : own[0 : count])
  }
};

template <class T> void deep_copy(const View<T> &view) { Impl::DeepCopy<T>(view.data, view.count); }

template <class Functor> void parallel_for(int count, const Functor &functor) {
  Impl::ParallelFor<Functor>{functor, count}.execute();
}
} // namespace Kokkos
