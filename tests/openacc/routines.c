/* The routines for devices and memory. */
#include "check.h"

enum { N = 16 };

static int where(void) {
  int answer[N];
#pragma acc parallel copyout(answer)
  answer[0] = acc_on_device(acc_device_host) + 2 * acc_on_device(acc_device_not_host);
  return answer[0];
}

static void devices(void) {
  int a[N] = {0};
  EQUAL(acc_get_device_type(), acc_device_cpu), EQUAL(where(), 2), CHECK(acc_on_device(acc_device_host));
  EQUAL(acc_get_num_devices(acc_device_not_host), 4), EQUAL(acc_get_num_devices(acc_device_nvidia), 0);
  acc_set_device_num(2, acc_device_default);
  acc_copyin(a, sizeof a);
  acc_set_device_type(acc_device_host);
  EQUAL(acc_get_device_type(), acc_device_host), EQUAL(where(), 1), CHECK(acc_copyin(a, sizeof a) == a);
  acc_set_device_type(acc_device_not_host);
  EQUAL(acc_get_device_num(acc_device_not_host), 2), CHECK(PRESENT(a));

  acc_shutdown_device(1, acc_device_cpu);
  CHECK(PRESENT(a));
#pragma acc data copy(a)
  {
    acc_shutdown_device(2, acc_device_cpu);
  }
  acc_init_device(2, acc_device_cpu);
  CHECK(!PRESENT(a));
  acc_set_device_num(-1, acc_device_cpu);
  EQUAL(acc_get_device_num(acc_device_cpu), 0);
  CHECK(acc_get_property_string(0, acc_device_cpu, acc_property_name));
  CHECK(!acc_get_property_string(9, acc_device_cpu, acc_property_name));
}

static void memory(void) {
  int a[N] = {1, 2}, b[N] = {0};
  size_t free_before = acc_get_property(0, acc_device_cpu, acc_property_free_memory);
  int *own = acc_malloc(sizeof a), *mapped = acc_create(b, sizeof b);
  EQUAL(free_before - acc_get_property(0, acc_device_cpu, acc_property_free_memory), sizeof a + sizeof b);
  CHECK(acc_hostptr(mapped + 3) == b + 3 && !acc_hostptr(own) && !acc_malloc((size_t)1 << 60));
  CHECK(!acc_is_present(b, sizeof b + 1) && !acc_deviceptr(a) && !acc_copyin(a, 0));
  acc_memcpy_to_device_async(own, a, sizeof a, 1);
  acc_memcpy_device_async(mapped, own + 1, sizeof *a, 1);
  acc_update_self_async(b, sizeof *b, 1);
  acc_wait_all();
  EQUAL(b[0], 2);

  acc_map_data(a, own, sizeof a);
#pragma acc parallel copy(a)
  a[0] = 7;
  EQUAL(a[0], 1);
  acc_set_device_num(1, acc_device_cpu);
  acc_create(b, sizeof b);
  acc_memcpy_d2d(b, a, sizeof a, 1, 0);
  acc_copyout(b, sizeof b);
  EQUAL(b[0], 7);
  acc_set_device_num(0, acc_device_cpu);
  acc_unmap_data(a), acc_free(own), acc_delete_finalize(b, sizeof b);
  EQUAL(acc_get_property(0, acc_device_cpu, acc_property_free_memory), free_before);
}

int main(void) {
  devices();
  memory();
  return finish();
}
