// The host device has its own name in messages, and works in a child that is forked while other threads use it.
#define _GNU_SOURCE
#include <offload.h>

#include "api.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, FORKS = 200 };

static ol_device_handle_t host;
static _Atomic bool is_done;

static bool allocate_and_free(void) {
  void *memory;
  return !olxMemAlloc(host, OL_ALLOC_TYPE_HOST, 64, &memory, NULL) && !olxMemFree(memory, NULL);
}

static void *keep_allocating(void *unused) {
  while (!is_done) allocate_and_free();
  return NULL;
}

int main(void) {
  void *memory;
  pthread_t threads[THREADS];
  OK(olInit());
  host = find_device("host", 0);

  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, keep_allocating, NULL);
  for (int i = 0; i < FORKS && !failures; i++) {
    int status;
    pid_t child = fork();
    if (child == 0) alarm(30), _exit(!allocate_and_free());
    waitpid(child, &status, 0);
    EQUAL(status, 0);
  }
  is_done = true;
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

  CHECK(strstr(olxMemAlloc(host, OL_ALLOC_TYPE_HOST, (size_t)1 << 60, &memory, NULL)->Details, "device host "));
  return conclude("olInit");
}
