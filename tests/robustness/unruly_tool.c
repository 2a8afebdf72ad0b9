/* While four threads offload, a fifth turns the callbacks of both interfaces on and off, and callbacks block now and
 * then until all other threads have got further. */
#include "both.h"
#include <omp-tools.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 300, UPLOAD_START = 20 };

void acc_prof_register(int event, void (*callback)(void), int mode);
void acc_prof_unregister(int event, void (*callback)(void), int mode);

static ompt_set_callback_t set_callback;
static atomic_int progress[THREADS], heard[2], is_done;
static atomic_int somebody_blocks;
static _Thread_local long self;

static void block(language in) {
  if (++heard[in] % 50 || somebody_blocks++) return;
  for (int other = 0; other < THREADS; other++)
    for (int before = progress[other]; other != self && before >= 0 && progress[other] == before;) usleep(100);
  somebody_blocks = 0;
}

static void on_data(void) { block(OPENMP); }
static void on_upload(void) { block(OPENACC); }

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}

static void *work(void *thread) {
  int data[LENGTH] = {0}, rounds = 0;
  self = (long)thread;
  for (; rounds < ROUNDS || heard[OPENMP] < ROUNDS || heard[OPENACC] < ROUNDS; progress[self] = ++rounds)
    add(language_for("both", self), data, 1);
  progress[self] = -1;
  EQUAL(data[0], rounds);
  return NULL;
}

static void *meddle(void *unused) {
  for (int round = 0; !is_done; round++) {
    set_callback(ompt_callback_target_data_op_emi, round % 2 ? NULL : on_data);
    (round % 2 ? acc_prof_unregister : acc_prof_register)(UPLOAD_START, on_upload, 0);
    usleep(20);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS], meddler;
  int status = finish();
  start_threads(&meddler, 1, meddle);
  start_threads(threads, THREADS, work);
  join_threads(threads, THREADS);
  is_done = 1;
  join_threads(&meddler, 1);
  return status || failures;
}
