/* A thread that has just used a queue and a kernel is refused them once another thread has destroyed them. */
#define _GNU_SOURCE
#include <stdbool.h>

#include <OffloadAPI.h>

#include "api.h"
#include <pthread.h>
#include <semaphore.h>

static ol_device_handle_t device;
static ol_queue_handle_t queue;
static ol_program_handle_t program;
static ol_symbol_handle_t increment;
static long *cell;
static sem_t gate;

static ol_result_t launch(ol_queue_handle_t on) {
  return olLaunchKernel(on, device, increment, &cell, sizeof cell, &ONE_THREAD);
}

static void wait_at_gate(void *unused) { sem_wait(&gate); }

static void *destroy_queue(void *unused) {
  OK(olDestroyQueue(queue));
  return NULL;
}

static void *destroy_program(void *unused) {
  OK(olDestroyProgram(program));
  return NULL;
}

static void on_another_thread(void *(*work)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

int main(void) {
  ol_event_handle_t end;
  CHECK(sem_init(&gate, 0, 0) == 0);
  OK(olInit());
  device = find_device("cpu", 0);
  OK(olCreateQueue(device, &queue));
  OK(olCreateProgram(device, image, read_image(), &program));
  OK(olGetSymbol(program, "increment", OL_SYMBOL_KIND_KERNEL, &increment));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, sizeof *cell, (void **)&cell));
  *cell = 0;

  /* The queue lives on until its work is done. */
  OK(olLaunchHostFunction(queue, wait_at_gate, NULL));
  OK(launch(queue));
  OK(launch(queue));
  FAILS(launch((ol_queue_handle_t)increment), INVALID_QUEUE);
  OK(olCreateEvent(queue, &end));
  on_another_thread(destroy_queue);
  FAILS(launch(queue), INVALID_QUEUE);
  OK(launch(NULL));
  on_another_thread(destroy_program);
  FAILS(launch(NULL), INVALID_ARGUMENT);

  sem_post(&gate);
  OK(olSyncEvent(end));
  EQUAL(*cell, 3);
  OK(olShutDown());
  return conclude("olInit");
}
