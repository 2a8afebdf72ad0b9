/* Each upload waits behind a download into its source, so its bytes are not known when it is submitted. */

enum { N = 1024, STEPS = 5 }; // NOLINT(performance-enum-size): C has no base types

int main(void) {
  static unsigned values[N];
  static int submitted;
  // A CPU device can read the host's memory, and its kernel holds the queue up.
  unsigned long gate = (unsigned long)&submitted;
#pragma acc data create(values)
  for (int step = 0; step < STEPS; step++) {
#pragma acc serial async(1)
    {
      int *count = (int *)gate; // NOLINT(performance-no-int-to-ptr): a pointer would be mapped
      while (__atomic_load_n(count, __ATOMIC_ACQUIRE) <= step) continue;
      for (int i = 0; i < N; i++) values[i] = step + 1;
    }
#pragma acc update self(values) async(1)
#pragma acc update device(values) async(1)
    __atomic_fetch_add(&submitted, 1, __ATOMIC_RELEASE);
#pragma acc wait
#pragma acc serial
    values[0]++;
  }
}
