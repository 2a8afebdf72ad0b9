// Exceptions in a kernel. With a macro, also a variable with a constructor, a virtual call or a stream.
#include "either.h"
#include <iostream>
#include <stdexcept>

int table[5] = {1};
DECLARE(table)

__attribute__((noinline)) static int checked(int index) {
  if (index > 4) throw std::out_of_range("no such entry");
  return table[index];
}

__attribute__((noinline)) static int or_first(int index) {
  try {
    return checked(index);
  } catch (const std::exception &) {
    return -table[0];
  }
}

#if defined CONSTRUCTOR
struct Limits {
  int values[3];
  Limits() noexcept : values{0, 0, getenv("NO_SUCH_VARIABLE") ? 0 : 6} {}
} limits;
DECLARE(limits)
static void special() {
  EQUAL(ON_DEVICE(limits.values[2]), 6);
  TO_DEVICE(limits);
}
#elif defined VIRTUAL
struct Counter {
  virtual int next() { return ++table[4]; }
};
__attribute__((noipa)) static int next_of(Counter *counter) { return counter->next(); }
static void special() {
  Counter counters[4];
  EQUAL(ON_DEVICE(next_of(counters)), 1);
  EQUAL(ON_DEVICE(table[4]), 1);
}
#elif defined STREAM
__attribute__((noinline)) static bool greet() { return (std::cout << "hello\n").good(); }
static void special() { EQUAL(ON_DEVICE(greet()), 1); }
#else
static void special() {}
#endif

int main() {
  special();
  table[0] = 3;
  TO_DEVICE(table);
  EQUAL(ON_DEVICE(or_first(9)), -3);
  return conclude_for(table);
}
