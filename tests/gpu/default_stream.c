/* gcc's OpenACC and OpenMP are ordered with CUDA's default stream, where cuBLAS works unless it is given another. */
#include "driver.h"

enum { COUNT = 64, BALLAST = 64 << 20 };
static char bytes[COUNT];
static void *ballast;

/* As a library's routine does, it returns long before its work has run. */
static void fill_late(void *address, int byte, void *stream) {
  for (int round = 0; round < 4; round++) fill(ballast, round, BALLAST, stream);
  fill(address, byte, COUNT, stream);
}

static int first_byte(const void *address) {
  char byte = 0;
  CALL(DRIVER(cuMemcpyDtoH_v2, ), &byte, address, 1, 0);
  return byte;
}

#ifdef _OPENACC
static char *map(char *host) { return acc_copyin(host, COUNT); }
static void unmap(char *host) { acc_delete(host, COUNT); }
static void download(void) { acc_update_self(bytes, COUNT); }

static void add(void) {
#pragma acc parallel loop present(bytes) num_gangs(1) num_workers(1)
  for (int i = 0; i < COUNT; i++) bytes[i] += 1;
}

static void add_async(void) {
#pragma acc parallel loop present(bytes) num_gangs(1) num_workers(1) async(1)
  for (int i = 0; i < COUNT; i++) bytes[i] += 1;
}

static void with_a_queue(char *device) {
  fill_late(device, 30, NULL);
  add_async();
  EQUAL(first_byte(device), 31);

  /* A download on the queue lets nothing overtake it, or what follows it. */
  add_async();
  acc_update_self_async(bytes, COUNT, 1);
  add_async();
  EQUAL(first_byte(device), 33);
  fill_late(device, 40, NULL);
  acc_wait(1);
  EQUAL(bytes[0], 32);
}
#else
static char *map(char *host) {
  char *device = host;
#pragma omp target enter data map(to : host[ : COUNT])
#pragma omp target data use_device_ptr(host)
  device = host;
  return device;
}

static void unmap(char *host) {
#pragma omp target exit data map(delete : host[ : COUNT])
}

static void download(void) {
#pragma omp target update from(bytes)
}

static void add(void) {
#pragma omp target thread_limit(1)
  for (int i = 0; i < COUNT; i++) bytes[i] += 1;
}
#endif

/* An upload reads its source only when the default stream has written it. */
static void upload_pinned(char *device) {
  char *pinned = NULL;
  CALL(DRIVER(cuMemHostAlloc, ), &pinned, COUNT, 0, 0);
  pinned[0] = 0;
  fill_late(device, 25, NULL);
  CALL(DRIVER(cuMemcpyDtoHAsync_v2, ), pinned, device, COUNT, NULL);
  EQUAL(first_byte(map(pinned)), 25);
}

/* The same for uploads that are made together. */
static void upload_several_pinned(char *device) {
  char *a = NULL, sum = 0;
  CALL(DRIVER(cuMemHostAlloc, ), &a, COUNT, 0, 0);
  memset(a, 0, COUNT);
  char *b = a + 16, *c = a + 32, *d = a + 48;
  fill_late(device, 26, NULL);
  CALL(DRIVER(cuMemcpyDtoHAsync_v2, ), a, device, COUNT, NULL);
#ifdef _OPENACC
#pragma acc serial copyin(a[ : 8], b[ : 8], c[ : 8], d[ : 8]) copyout(sum)
#else
#pragma omp target map(to : a[ : 8], b[ : 8], c[ : 8], d[ : 8]) map(from : sum) thread_limit(1)
#endif
  sum = (char)(a[0] + b[0] + c[0] + d[0]);
  EQUAL(sum, 4 * 26);
}

int main(int argc, char **argv) {
  char *device = map(bytes);
  CALL(DRIVER(cuMemAlloc_v2, ), &ballast, BALLAST, 0, 0);

  fill_late(device, 5, NULL);
  download();
  EQUAL(bytes[0], 5);

  fill_late(device, 10, NULL);
  add();
  EQUAL(first_byte(device), 11);

  /* The default stream waits for the program's other blocking streams. */
  void *blocking = NULL;
  CALL(DRIVER(cuStreamCreate, ), &blocking, 0, 0, 0);
  fill_late(device, 20, blocking);
  download();
  EQUAL(bytes[0], 20);

  upload_pinned(device);

#ifdef _OPENACC
  with_a_queue(device);
#endif

  /* libgomp reads small sources before it waits, and leaves releases to `cuMemFree`, which on the double does not. */
  if (argc > 1) return finish();

  upload_several_pinned(device);

  /* Released memory is not used again before the default stream has finished with it. */
  fill_late(device, 50, NULL);
  unmap(bytes);
  CALL(DRIVER(cuStreamQuery, ), NULL, 0, 0, 0);
  return finish();
}
