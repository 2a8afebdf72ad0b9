/* Needs a header that only this runtime has, and a device with memory of its own, which libgomp's host is not. */
#include <accx-completion.h>
#include <openacc.h>
#include <stdio.h>

int main(void) {
  int x = 1;
#pragma acc serial copyin(x)
  x = 2;
  printf("x = %d\n", x);
  return 0;
}
