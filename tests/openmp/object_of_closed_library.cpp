// An object outlives the library that put it on the device. With -DLIBRARY, this is that library.
#include "check.h"
#include <dlfcn.h>

#pragma clang diagnostic ignored "-Wopenmp-mapping"

#pragma omp begin declare target
struct Counter {
  long count = 3;
  virtual long get() const { return count; }
};
#pragma omp end declare target

#ifdef LIBRARY
extern "C" void leave_on_device(Counter *counter) {
  Counter step;
#pragma omp target enter data map(to : counter[ : 1])
#pragma omp target map(step)
  counter->count += step.get();
}
#else
__attribute__((noinline)) static long get_on_host(const Counter *volatile counter) { return counter->get(); }

// Only the library's image has the table, and it is gone when the object comes back.
static void after_a_library_is_closed(const char *path) {
  Counter counter;
  void *library = dlopen(path, RTLD_NOW);
  reinterpret_cast<void (*)(Counter *)>(dlsym(library, "leave_on_device"))(&counter);
  dlclose(library);
  char *bytes = reinterpret_cast<char *>(&counter);
#pragma omp target exit data map(from : bytes[ : sizeof counter])
  EQUAL(get_on_host(&counter), 6);
}

int main(int, char **arguments) {
  after_a_library_is_closed(arguments[1]);
  return finish();
}
#endif
