/* Stands in for a ROCTx library, and prints each call. */
#include <stdio.h>

int roctxRangePushA(const char *message) { return printf("push %s\n", message); }
int roctxRangePop(void) { return puts("pop"); }
