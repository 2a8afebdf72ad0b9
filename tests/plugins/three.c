/* OpenMP, OpenACC and the C interface in one process. The argument names a scenario. */
#include "three.h"
#include "check.h"
#include <offload.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../c_interface/api.h"

enum { BYTES = CELLS * sizeof(long) };

static ol_device_handle_t device, host;
static ol_symbol_handle_t increment;
static olx_lease_handle_t lease;

static void start_ol(void) {
  ol_program_handle_t program;
  OK(olInit());
  device = find_device("cpu", 0), host = find_device("host", 0);
  OK(olxTakeLease(device, &lease));
  OK(olxCreateProgram(device, image, read_image(), &program, NULL));
  OK(olGetSymbol(program, "increment", OL_SYMBOL_KIND_KERNEL, &increment));
}

/* It adds 1 to the first cell only. */
static void add_with_ol(long *cells, ol_queue_handle_t queue) {
  olx_map_item_t item = {cells, BYTES, OLX_MAP_TO | OLX_MAP_FROM, "mine", NULL};
  const ol_kernel_launch_size_args_t sizes = {3, {2, 3, 4}, {5, 6, 7}, 8};
  OK(olxMapEnter(lease, queue, &item, 1, NULL));                                                 // the C entry
  OK(olxLaunchKernel(queue, device, increment, &item.Device, sizeof item.Device, &sizes, NULL)); // the C launch
  OK(olxMapExit(lease, queue, &item, 1, NULL));                                                  // the C exit
  if (queue) OK(olxSyncQueue(queue, NULL));
}

static void share(void) {
  long cells[CELLS] = {0}; // the declaration
  start_ol();
#pragma omp target data map(tofrom : cells) // the region
  {
    add_with_openacc(cells);
    add_with_ol(cells, NULL);
#pragma omp target teams distribute num_teams(2) // OpenMP's kernel
    for (int i = 0; i < CELLS; i++) cells[i]++;
  }
  EQUAL(cells[0], 3);
  OK(olShutDown());
}

static void queues(void) {
  long cells[CELLS] = {0};
  ol_queue_handle_t queue;
  start_ol();
  OK(olCreateQueue(device, &queue));
  add_on_openacc_queue(cells, 7);
  add_with_ol(cells, queue);
#pragma omp target map(tofrom : cells) nowait
  cells[0]++;
#pragma omp taskwait
  EQUAL(cells[0], 3);
}

static void *work(void *openacc_queue) {
  long cells[CELLS] = {0};
  ol_queue_handle_t queue;
  OK(olCreateQueue(device, &queue));
  for (int round = 0; round < 20; round++) {
    add_on_openacc_queue(cells, *(int *)openacc_queue);
    add_with_ol(cells, round % 2 ? queue : NULL);
#pragma omp target enter data map(to : cells)
    add_with_openacc(cells);
#pragma omp target nowait
    cells[0]++;
#pragma omp taskwait
#pragma omp target exit data map(from : cells)
  }
  EQUAL(cells[0], 80);
  OK(olDestroyQueue(queue));
  return NULL;
}

static void copy_between_devices(void) {
  void *first, *second, *third = omp_target_alloc(BYTES, 0), *fourth = omp_target_alloc(BYTES, 1);
  const long pattern = 0x0102030405060708;
  long back[CELLS];
  OK(olxMemAlloc(device, OL_ALLOC_TYPE_DEVICE, BYTES, &first, NULL));
  OK(olxMemAlloc(find_device("cpu", 1), OL_ALLOC_TYPE_DEVICE, BYTES, &second, NULL));
  OK(olxMemFill(NULL, first, sizeof pattern, &pattern, BYTES, NULL));
  OK(olxMemcpy(NULL, second, find_device("cpu", 1), first, device, BYTES, NULL));
  omp_target_memset(third, 0, BYTES, 0);
  omp_target_memcpy(third, second, BYTES, 0, 0, 0, 1);
  omp_target_memcpy(fourth, third, BYTES, 0, 0, 1, 0);
  OK(olxMemcpy(NULL, back, host, fourth, find_device("cpu", 1), BYTES, NULL));
  EQUAL(back[CELLS - 1], pattern);
  omp_target_free(third, 0);
  omp_target_free(fourth, 1);
}

/* Threads use all three at once; then two of them shut down with data left, and start again. */
static void busy(void) {
  pthread_t threads[3];
  static long kept[CELLS];
  start_ol();
  static int openacc_queues[] = {0, 2, 4};
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, &openacc_queues[i]);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  copy_between_devices();
  olx_map_item_t item = {kept, BYTES, OLX_MAP_TO, "kept", NULL};
  OK(olxMapEnter(lease, NULL, &item, 1, NULL));
  restart_openacc();
  OK(olShutDown());
  start_ol();
  work(openacc_queues);
}

static void refused(void) {
  void *memory;
  start_ol();
  FAILS(olxMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (size_t)1 << 60, &memory, NULL), OUT_OF_RESOURCES);
  long absent[CELLS];
#pragma omp target map(present, to : absent)
  absent[0] = 0;
}

static void forked(void) {
  long cells[CELLS] = {0};
  start_ol();
  add_with_ol(cells, NULL);
  fflush(stdout);
  if (fork() == 0) add_with_ol(cells, NULL), exit(cells[0] != 2);
  int status;
  wait(&status);
  EQUAL(status, 0);
}

static void *launch_forever(void *unused) {
  for (;;) {
#pragma omp target
    {
    }
  }
}

static void leave_a_thread(void) {
  pthread_t thread;
#pragma omp target
  {
  }
  pthread_create(&thread, NULL, launch_forever, NULL);
  usleep(20000);
}

static long last[CELLS];
static bool offloads_at_exit;

__attribute__((destructor)) static void at_exit(void) {
  if (offloads_at_exit) add_with_openacc(last), add_with_ol(last, NULL);
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "share")) share();
  if (!strcmp(argv[1], "queues")) queues();
  if (!strcmp(argv[1], "busy")) busy();
  if (!strcmp(argv[1], "refused")) refused();
  if (!strcmp(argv[1], "forked")) forked();
  if (!strcmp(argv[1], "leave_a_thread")) leave_a_thread();
  if (!strcmp(argv[1], "destructor")) start_ol(), offloads_at_exit = true;
  return conclude("olInit");
}
