// A tool with static objects and a destructor function, none of which may have ended before its device does.
#include <cstdio>
#include <omp-tools.h>

static volatile int alive;
struct Counted {
  Counted() noexcept { alive = alive + 1; }
  ~Counted() { alive = alive - 1; }
};
static Counted global;

__attribute__((destructor)) static void end() { alive = 0; }

static void on_finalize(int) { std::printf("device ends with %d objects alive\n", alive); }
static void finalize(ompt_data_t *) {}

static int initialize(ompt_function_lookup_t lookup, int, ompt_data_t *) {
  static Counted local;
  auto set = reinterpret_cast<ompt_set_callback_t>(lookup("ompt_set_callback"));
  set(ompt_callback_device_finalize, reinterpret_cast<ompt_callback_t>(on_finalize));
  return 1;
}

extern "C" ompt_start_tool_result_t *ompt_start_tool(unsigned, const char *) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
