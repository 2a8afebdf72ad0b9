/* Constructs for which the runtime has a fast path. It prints what each leaves on the host and on the device. */
#include "check.h"

long counter;
#pragma omp declare target enter(counter)

#define STEP(value, number) (value) = (value) * 3 % 1000003 + (number);
/* It has no list items. */
#define REGION(number) _Pragma("omp target device(device)") STEP(counter, number)
#define FOUR(first) REGION(first) REGION((first) + 1) REGION((first) + 2) REGION((first) + 3)
#define TWENTY(first) FOUR(first) FOUR((first) + 4) FOUR((first) + 8) FOUR((first) + 12) FOUR((first) + 16)

/* There are more kernels than a thread remembers. */
static void empty_regions(int device) {
  TWENTY(0);
  TWENTY(20);
}

static void present_arrays(int device) {
  long a[4] = {0}, b[4] = {1, 2, 3, 4};
#pragma omp target enter data map(to : a, b) device(device)
  for (int round = 0; round < 6; round++) {
#pragma omp target map(a, b) device(device)
    a[0] += b[round % 4];
    printf("a %ld, b is present: %d\n", a[0], omp_target_is_present(b, device));
    if (round == 3) {
#pragma omp target exit data map(release : b) device(device)
      b[0] = b[1] = 100;
    }
  }
#pragma omp target exit data map(from : a) device(device)
  EQUAL(a[0], 210);
  EQUAL(omp_target_is_present(a, device), 0);
}

int main(void) {
  long expected[2] = {0};
  for (int turn = 0; turn < 5; turn++) {
    int device = turn % 2;
    empty_regions(device);
#pragma omp target update from(counter) device(device)
    printf("counter %ld on device %d\n", counter, device);
    for (int number = 0; number < 40; number++) STEP(expected[device], number);
    EQUAL(counter, expected[device]);
    present_arrays(device);
  }
  return finish();
}
