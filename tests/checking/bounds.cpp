// Blocks from `new`, and one that grows where the checker cannot see it. The argument is "vector", or a library's path.
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <vector>

static void send(double *values, size_t count) {
#pragma omp target data map(to : values[0 : count])
  {
  }
}

int main(int, char **argv) {
  if (std::strcmp(argv[1], "vector") == 0) {
    std::vector<double> values(100);
    send(values.data(), values.size() + 1);
    return 0;
  }
  using Resize = void *(void *, size_t);
  void *library = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
  void *block = reinterpret_cast<Resize *>(dlsym(library, "resize"))(std::calloc(100, 8), 808);
  send(static_cast<double *>(block), 101);
}
