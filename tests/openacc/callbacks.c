/* The order of callbacks, their counts and toggles, and calls to the runtime from them. */
#include "check.h"
#include <acc_prof.h>
#include <pthread.h>

static char heard[64];
static void note(char letter) { strncat(heard, &letter, 1); }
static void a(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) { note('a'); }
static void b(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) { note('b'); }

static void use_runtime(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  EQUAL(acc_get_device_type(), prof->device_type), CHECK(!PRESENT(heard));
  acc_prof_unregister(prof->event_type, use_runtime, acc_reg);
  note('r');
}

static void *region(void *unused) {
#pragma acc parallel
  {
  }
  return NULL;
}

#define HEARS(expected) (region(NULL), CHECK(strcmp(heard, expected) == 0), heard[0] = 0)

int main(void) {
  const acc_event_t start = acc_ev_compute_construct_start, end = acc_ev_compute_construct_end;
  acc_prof_register(acc_ev_device_init_start, use_runtime, acc_reg);
  acc_prof_register(acc_ev_device_init_end, use_runtime, acc_reg);
  acc_prof_register(start, a, acc_reg), acc_prof_register(start, b, acc_reg), acc_prof_register(start, a, acc_reg);
  acc_prof_register(end, a, acc_reg), acc_prof_register(end, b, acc_reg);
  HEARS("rrabba");
  acc_prof_unregister(start, a, acc_reg);
  HEARS("abba");
  acc_prof_unregister(start, a, acc_reg);
  HEARS("bba");
  acc_prof_unregister(end, b, acc_toggle);
  HEARS("ba");
  acc_prof_register(end, b, acc_toggle), acc_prof_unregister(start, NULL, acc_toggle);
  HEARS("ba");
  acc_prof_register(start, NULL, acc_toggle), acc_prof_unregister(acc_ev_none, NULL, acc_toggle);
  HEARS("");
  acc_prof_register(acc_ev_none, NULL, acc_toggle), acc_prof_unregister(acc_ev_none, NULL, acc_toggle_per_thread);
  pthread_t thread;
  pthread_create(&thread, NULL, region, NULL), pthread_join(thread, NULL);
  HEARS("bba");
  acc_prof_register(acc_ev_last, a, acc_reg);
  return finish();
}
