/* An acc_prof tool that prints the variable of three data events. */
#include <acc_prof.h>
#include <stdio.h>

static void on_event(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  const char *event = info->event_type == acc_ev_create  ? "create"
                      : info->event_type == acc_ev_alloc ? "alloc"
                                                         : "upload";
  printf("acc: %s %s\n", event, info->data_event.var_name ? info->data_event.var_name : "?");
}

void acc_register_library(acc_prof_reg add, acc_prof_reg remove, acc_prof_lookup_func lookup) {
  add(acc_ev_create, on_event, acc_reg);
  add(acc_ev_alloc, on_event, acc_reg);
  add(acc_ev_enqueue_upload_start, on_event, acc_reg);
}
