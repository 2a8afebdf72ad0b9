/* Raises every event, for a tool to hear. The expected log has these line numbers. */
#include <openacc.h>

int main(void) {
  int a[16] = {0}, b[8];
#pragma acc data copyin(a)
  {
#pragma acc parallel async(7) num_gangs(a[1] + 3) copyout(b[0 : 8])
    b[0] = a[0];
#pragma acc update self(a[0 : 4]) wait(7)
  }
  acc_create(b, sizeof b);
  acc_malloc(100);
  acc_shutdown(acc_device_default);
  acc_init(acc_device_default);
  return 0;
}
