/* Stands in for the vendors' libraries. NVIDIA's is its headers, exported. ROCTx's prints each call. */
#define NVTX_EXPORT_API
#include <nvtx3/nvToolsExt.h>
#include <stdint.h>
#include <stdio.h>

void roctxMarkA(const char *text) { printf("mark %s\n", text); }
int roctxRangePushA(const char *text) { return printf("push %s\n", text), 7; }
int roctxRangePop(void) { return puts("pop"), 8; }
uint64_t roctxRangeStartA(const char *text) { return printf("start %s\n", text), 1; }
void roctxRangeStop(uint64_t id) { printf("stop %d\n", (int)id); }
int roctxProfilerPause(uint64_t thread) { return printf("pause %d\n", (int)thread), 0; }
int roctxProfilerResume(uint64_t thread) { return printf("resume %d\n", (int)thread), 0; }
