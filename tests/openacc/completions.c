/* The contract of accx-completion.h. With an argument, a kernel or a completion waits for the work behind it. */
#include "check.h"
#include <acc_prof.h>
#include <accx-completion.h>
#include <unistd.h>

enum { MOST = 16 };

static accx_get_operation_id_t operation_id;
static struct {
  uint64_t id;
  int event, completions;
} operations[MOST];
static int started, ended;
static long values[64];

static void start(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  if (started == MOST) exit(1);
  operations[started].id = operation_id(), operations[started].event = prof->event_type;
  info->other_event.tool_info = &operations[started];
  __atomic_store_n(&started, started + 1, __ATOMIC_RELEASE);
}

static void end(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  CHECK(info->other_event.tool_info == &operations[ended]), EQUAL(operation_id(), operations[ended].id);
  ended++;
}

static void completed(int event, int device, uint64_t id, uint64_t from, uint64_t to) {
  EQUAL(device, 1), CHECK(id != 0 && from <= to);
  for (int i = 0; i < __atomic_load_n(&started, __ATOMIC_ACQUIRE); i++)
    if (operations[i].id == id) EQUAL(event, operations[i].event), operations[i].completions++;
}

/* It returns before the queue has done the work. */
static void upload_launch_and_download(void) {
#pragma acc parallel copy(values) async(1)
  values[0]++;
}

static void contract(accx_register_completion_t watch) {
  acc_set_device_num(1, acc_device_not_host);
  for (int event = acc_ev_enqueue_launch_start; event <= acc_ev_enqueue_download_start; event += 2)
    acc_prof_register(event, start, acc_reg), acc_prof_register(event + 1, end, acc_reg);
  upload_launch_and_download();
  CHECK(watch(completed));
  upload_launch_and_download(), upload_launch_and_download();
  acc_wait(1);
  EQUAL(started, 9), EQUAL(ended, 9), EQUAL(operation_id(), 0), EQUAL(values[0], 3);
  for (int i = 0; i < 9; i++) EQUAL(operations[i].id != 0, i >= 3), EQUAL(operations[i].completions, i >= 3);
}

static const char *how;
static int is_queued;

#pragma acc routine seq
static void call(void (*function)(void)) { function(); }

static void wait_for_later_work(void) {
  int queues[] = {1, 2};
  while (!__atomic_load_n(&is_queued, __ATOMIC_ACQUIRE)) usleep(100);
  if (strcmp(how, "wait") == 0) {
#pragma acc wait(1)
  }
  if (strcmp(how, "dependent") == 0) acc_wait(2);
  if (strcmp(how, "any") == 0) acc_wait_any(2, queues);
  if (strcmp(how, "shutdown") == 0) acc_shutdown(acc_device_not_host);
  if (strcmp(how, "exit") == 0) exit(3);
  if (strcmp(how, "any_other") == 0) EQUAL(acc_wait_any(2, (int[]){1, 3}), 1);
}

static void wait_in_completion(int event, int device, uint64_t id, uint64_t from, uint64_t to) {
  wait_for_later_work();
}

static void wait_in(const char *place, accx_register_completion_t watch) {
  void (*function)(void) = wait_for_later_work;
  int is_kernel = strcmp(place, "kernel") == 0;
  acc_copyin(values, sizeof values);
  if (!is_kernel) watch(wait_in_completion);
#pragma acc serial async(1) firstprivate(function, is_kernel)
  if (is_kernel) call(function);
#pragma acc serial async(1) present(values)
  values[0]++;
#pragma acc wait(1) async(2)
  __atomic_store_n(&is_queued, 1, __ATOMIC_RELEASE);
  /* A shutdown releases the device's data only if no other thread is in the runtime. */
  if (strcmp(how, "shutdown") == 0 || strcmp(how, "exit") == 0) sleep(30);
  acc_wait_all();
  how = "";
}

int main(int argc, char **argv) {
  accx_register_completion_t watch = (accx_register_completion_t)acc_prof_lookup("accx_register_completion");
  operation_id = (accx_get_operation_id_t)acc_prof_lookup("accx_get_operation_id");
  if (argc > 2) {
    /* Completions are reported only while a tool listens. */
    acc_prof_register(acc_ev_enqueue_launch_start, start, acc_reg);
    how = argv[2];
    wait_in(argv[1], watch);
  } else {
    contract(watch);
  }
  return finish();
}
