// Members, references and templates. storage.c explains the comments.
#include <vector>

namespace model {
double table[9];
}

struct Base {
  double *values;
};

template <class T> struct Field : Base {
  T *halo;
  int n;

  __attribute__((noinline)) void upload() {
    // MOVES ~values[0:n] 80, ~halo[0:n+2] 48
#pragma acc enter data copyin(values[0 : n], halo[0 : n + 2])
#pragma omp target enter data map(to : values[0 : n], halo[0 : n + 2])
  }
};

template <class T> __attribute__((noinline)) void by_reference(T (&fixed)[7], T *&pointer, int n) {
  // MOVES fixed 56, pointer[0:n] 88
#pragma acc data copyin(fixed, pointer[0 : n])
#pragma omp target data map(to : fixed, pointer[0 : n])
  asm volatile("");
}

int main(int count, char **) {
  std::vector<double> values(10), others(11);
  std::vector<float> halo(12);
  Field<float> field;
  field.values = values.data(), field.halo = halo.data(), field.n = count + 9;
  field.upload();
  double fixed[7] = {}, *pointer = others.data();
  by_reference(fixed, pointer, count + 10);
  using model::table;
  // MOVES table 72
#pragma acc enter data copyin(table)
#pragma omp target enter data map(to : table)
}
