/* Threads only read a table through one struct's pointer, which each of their kernels attaches, in either language. */
#include "directives.h"

enum { THREADS = 3, COUNT = 16, KERNELS = 20000 };

static int table[COUNT];
static struct {
  int *values;
} holder = {table};

static void *read_table(void *unused) {
  uintptr_t seen[4];
  int on_host = 0;
  for (int round = 0; round < KERNELS; round++) {
    KERNEL(TO(holder.values [0:COUNT]) FROM(seen))
    for (int i = 0; i < 1; i++) seen[i] = (uintptr_t)holder.values;
    on_host += seen[0] == (uintptr_t)table;
    if (round % 16 == 0) {
      DOWNLOAD(holder)
    }
  }
  EQUAL(on_host, 0);
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  ENTER(TO(holder))
  for (int i = 0; i < THREADS; i++) pthread_create(threads + i, NULL, read_table, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  EXIT(FROM(holder))
  CHECK(holder.values == table && !PRESENT(table));
  return finish();
}
