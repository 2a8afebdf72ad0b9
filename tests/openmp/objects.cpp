// Constructors of device variables, members, references and lambdas.
#include "check.h"

#pragma omp begin declare target
struct Counter {
  int value;
  explicit Counter(int start) noexcept : value(start + omp_is_initial_device()) {}
};
static Counter global(40);
#pragma omp end declare target

class Samples {
  int values[3] = {1, 2, 3}, *data = values, scale = 2;

public:
  int scaled_last() {
#pragma omp target map(values)
    values[2] *= scale;
    return data[2];
  }
};

template <typename Function> static int call_on_device(Function function) {
  int result = 0;
#pragma omp target map(from : result)
  result = function();
  return result;
}

template <typename Function> static int call_private_copy(Function function) {
  int result = 0;
#pragma omp target firstprivate(function) map(from : result)
  result = function();
  return result;
}

int main() {
  EQUAL(global.value, 41), EQUAL(call_on_device([] { return global.value; }), 40);
  EQUAL(Samples().scaled_last(), 6);

  int values[2] = {1, 2}, *pointer = values, offset = 10, (&alias)[2] = values;
#pragma omp target map(alias)
  alias[0] = 3;
  EQUAL(values[0], 3);

#pragma omp target data map(to : values, offset)
  {
    values[1] = offset = 0;
    EQUAL(call_on_device([pointer] { return pointer[1]; }), 2);
    EQUAL(call_on_device([&values, &offset] { return values[1] + offset; }), 12);
    EQUAL(call_private_copy([number = 7] { return number; }), 7);
  }
  return finish();
}
