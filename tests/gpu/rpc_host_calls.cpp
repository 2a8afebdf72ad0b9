// Host calls through the client in LLVM's own device runtime: from many warps, from `nowait` regions, and on every
// device. The argument is a second image: this file, built with -DLIBRARY.
#include "check.h"

#pragma omp begin declare target
extern "C" uint64_t __llvm_omp_host_call(void *function, void *bytes, size_t size)
#ifndef __NVPTX__
{
  return 0;
}
#else
    ;
#endif

template <typename T> static uint64_t call(uintptr_t function, T argument) {
  return __llvm_omp_host_call(reinterpret_cast<void *>(function), &argument, sizeof argument); // NOLINT(*-int-to-ptr)
}

// It is given its function later, since a constructor can learn no address of the host's.
struct Farewell {
  volatile uintptr_t function = 0;
  ~Farewell() {
    if (function) call(function, omp_get_device_num());
  }
};
static Farewell farewell;
#pragma omp end declare target

struct Request {
  int number;
  char padding[150];
  int last;
};

static int calls;

static uint64_t answer(const Request *request) {
  calls++;
  return static_cast<uint64_t>(request->number) << 32 | request->last;
}

static void from_many_threads(int device) {
  auto function = reinterpret_cast<uintptr_t>(answer);
  int wrong = 0;
#pragma omp target teams distribute parallel for device(device) num_teams(2) thread_limit(64) reduction(+ : wrong)
  for (int i = 0; i < 200; i++)
    if (i % 5) wrong += call(function, Request{i, {}, i + 1}) != (static_cast<uint64_t>(i) << 32 | (i + 1));
  EQUAL(wrong, 0);
}

#ifdef LIBRARY
extern "C" int in_library() {
  from_many_threads(0);
  return failures ? -1 : calls;
}
#else
static uint64_t say_farewell(const int *device) { return printf("destructor on device %d\n", *device); }

static void without_waiting() {
  auto function = reinterpret_cast<uintptr_t>(answer);
  uint64_t results[6] = {};
  for (int i = 0; i < 6; i++) {
#pragma omp target nowait device(i % omp_get_num_devices()) map(results[i : 1])
    results[i] = call(function, Request{0, {}, i});
  }
#pragma omp taskwait
  for (int i = 0; i < 6; i++) EQUAL(results[i], i);
}

static void beside_another_image(const char *path) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(reinterpret_cast<int (*)()>(dlsym(library, "in_library"))() >= 160);
    from_many_threads(0);
    dlclose(library);
  }
}

int main(int argc, char **argv) {
  for (int device = 0; device < omp_get_num_devices(); device++) from_many_threads(device);
  without_waiting();
  EQUAL(calls, 160 * omp_get_num_devices() + 6);
  if (argc > 1) beside_another_image(argv[1]);
  auto function = reinterpret_cast<uintptr_t>(say_farewell);
#pragma omp target
  farewell.function = function;
  return finish();
}
#endif
