/* An acc_prof tool that prints each event without its addresses, and checks those and the nesting instead. */
#include <acc_prof.h>
#include <stdio.h>
#include <string.h>

#ifndef NAME
#define NAME "acc"
#endif
#define REQUIRE(condition) ((condition) ? 0 : printf(NAME ": WRONG at line %d: %s\n", __LINE__, #condition))

static const char *const names[acc_ev_last] = {
    "",        "init{",   "}init",   "shutdown{", "}shutdown", "end",       "create",  "delete",   "alloc",
    "free",    "enter{",  "}enter",  "exit{",     "}exit",     "update{",   "}update", "compute{", "}compute",
    "launch{", "}launch", "upload{", "}upload",   "download{", "}download", "wait{",   "}wait"};

static _Thread_local acc_event_t open_events[16];
static _Thread_local int depth;

static void check_nesting(acc_event_t event, acc_other_event_info *info) {
  if (strchr(names[event], '{')) {
    open_events[depth] = event;
    info->tool_info = &open_events[depth++];
  } else if (strchr(names[event], '}')) {
    depth--;
    REQUIRE(depth >= 0 && open_events[depth] == event - 1 && info->tool_info == &open_events[depth]);
  }
}

static void on_event(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  acc_event_t event = prof->event_type;
  char detail[128] = "";
  REQUIRE(event == info->event_type && prof->valid_bytes == sizeof *prof && api->device_type == prof->device_type);
  REQUIRE(api->device_api == (prof->device_type == acc_device_nvidia ? acc_device_api_cuda : acc_device_api_none));
  check_nesting(event, &info->other_event);
  if ((event >= acc_ev_create && event <= acc_ev_free) ||
      (event >= acc_ev_enqueue_upload_start && event < acc_ev_wait_start)) {
    acc_data_event_info *data = &info->data_event;
    REQUIRE(data->valid_bytes == sizeof *data && data->device_ptr && data->device_ptr != data->host_ptr);
    snprintf(detail, sizeof detail, " %zu bytes%s", data->bytes, data->host_ptr ? "" : " unmapped");
  } else if (event == acc_ev_enqueue_launch_start) {
    snprintf(detail, sizeof detail, " %s gangs %zu", info->launch_event.kernel_name, info->launch_event.num_gangs);
  }
  const char *file = prof->src_file ? strrchr(prof->src_file, '/') + 1 : "-";
  printf(NAME ": %s%s | device %d | async %ld on %ld | construct %d%s | %s %s:%d\n", names[event], detail,
         prof->device_number, prof->async, prof->async_queue, info->other_event.parent_construct,
         info->other_event.implicit ? " implicit" : "", prof->func_name ? prof->func_name : "-", file, prof->line_no);
}

void acc_register_library(acc_prof_reg add, acc_prof_reg remove, acc_prof_lookup_func lookup) {
  static int starts;
  REQUIRE(++starts == 1);
  REQUIRE(lookup("acc_prof_register") && !lookup("acc_no_such_routine"));
  for (int event = acc_ev_none + 1; event < acc_ev_last; event++) add(event, on_event, acc_reg);
}
