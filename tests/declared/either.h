/* Lets one program use OpenACC or gcc's OpenMP. */
#ifndef EITHER_H
#define EITHER_H

#include "check.h"

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

#ifdef _OPENACC
#define DECLARE(...) PRAGMA(acc declare copyin(__VA_ARGS__))
#define ROUTINE PRAGMA(acc routine seq)
#define KERNEL(result) PRAGMA(acc serial copyout(result))
#define TO_DEVICE(variable) acc_update_device(&(variable), sizeof(variable))
#define TO_HOST(variable) acc_update_self(&(variable), sizeof(variable))
#define USE_DEVICE(number) acc_set_device_num(number, acc_device_not_host)
#define ENTRY_POINT "GOACC_parallel_keyed"
static inline void *device_address(void *host) { return acc_deviceptr(host); }
#else
#define DECLARE(...) PRAGMA(omp declare target(__VA_ARGS__))
#define ROUTINE
#define KERNEL(result) PRAGMA(omp target map(from : result)) // NOLINT(bugprone-macro-parentheses): it is a list item.
#define TO_DEVICE(variable) PRAGMA(omp target update to(variable))
#define TO_HOST(variable) PRAGMA(omp target update from(variable))
#define USE_DEVICE(number) omp_set_default_device(number)
#define ENTRY_POINT "GOMP_target_ext"
static inline void *device_address(void *host) {
  // The runtime must not see which variable this directive gets.
  static void *volatile hidden;
  hidden = host;
  void *address = NULL, *pointer = hidden;
#pragma omp target data use_device_ptr(pointer)
  address = pointer;
  return address;
}
#endif

/* The value of an expression in a kernel. */
#define ON_DEVICE(expression)                                                                                          \
  ({                                                                                                                   \
    long result[4];                                                                                                    \
    KERNEL(result)                                                                                                     \
    result[0] = (long)(expression);                                                                                    \
    result[0];                                                                                                         \
  })

/* Says where the device has a declared variable, for the harness to check. */
static inline int conclude_for(void *variable) {
  CHECK(PRESENT(variable));
  puts(device_address(variable) == variable ? "storage: shared" : "storage: separate");
  return conclude(ENTRY_POINT);
}

#endif
