/* The driver's own functions, for programs that share a GPU with the runtime. They link to no driver. */
#ifndef DRIVER_H
#define DRIVER_H

#include "check.h"

#ifdef FOR_HIP
#define DRIVER(cuda, hip) driver_function("libamdhip64.so", #hip)
#else
#define DRIVER(cuda, hip) driver_function("libcuda.so.1", #cuda)
#endif

/* Each takes integers and pointers alone. */
typedef int DriverFunction(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static inline DriverFunction *driver_function(const char *library, const char *name) {
  return (DriverFunction *)dlsym(dlopen(library, RTLD_LAZY), name);
}

#define CALL(function, a, b, c, d) EQUAL((function)((uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d)), 0)

/* Makes the context, or with HIP the device, current. */
static inline void enter(uintptr_t place) { CALL(DRIVER(cuCtxSetCurrent, hipSetDevice), place, 0, 0, 0); }

static inline void fill(void *address, int byte, size_t size, void *stream) {
  CALL(DRIVER(cuMemsetD8Async, hipMemsetD8Async), address, byte, size, stream);
}

#endif
