/* An OMPT tool that prints the commands of `omp_control_tool`, and ignores them. */
#include <omp-tools.h>
#include <stdio.h>

static int control(uint64_t command, uint64_t modifier, void *argument, const void *code) {
  printf("tool: %d\n", (int)command);
  return 1;
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ((ompt_set_callback_t)lookup("ompt_set_callback"))(ompt_callback_control_tool, (ompt_callback_t)control);
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
