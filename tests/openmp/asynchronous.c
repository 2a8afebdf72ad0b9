/* The `_async` routines and `interop` wait for their dependences; and the routines that describe devices. */
#include "check.h"
#include <unistd.h>

static void routines(void) {
  int source[2][2] = {{0}}, back[2][2] = {{0}}, *device = omp_target_alloc(sizeof source, 0);
  size_t volume[] = {2, 2}, origin[] = {0, 0};
  omp_depend_t after;
#pragma omp depobj(after) depend(inout : source)
#pragma omp target nowait depend(out : source) map(from : source)
  {
    usleep(50000);
    source[0][0] = source[0][1] = source[1][0] = source[1][1] = 7;
  }
  EQUAL(omp_target_memcpy_async(device, source, sizeof source, 0, 0, 0, HOST, 1, &after), 0);
  omp_target_memset_async(device, 0, sizeof(int), 0, 1, &after);
  EQUAL(omp_target_memcpy_rect_async(back, device, sizeof(int), 2, volume, origin, origin, volume, volume, HOST, 0, 1,
                                     &after),
        0);
#pragma omp taskwait
  EQUAL(back[0][0], 0), EQUAL(back[1][1], 7);
  omp_target_free(device, 0);
}

static void interop(void) {
  int flag = 0, status = -9;
  omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object) device(2)
  EQUAL(omp_get_interop_int(object, omp_ipr_device_num, &status), 2), EQUAL(status, omp_irc_success);
  CHECK(!omp_get_interop_str(object, omp_ipr_device_num, &status)), EQUAL(status, omp_irc_type_int);
  CHECK(!omp_get_interop_ptr(object, omp_ipr_targetsync, &status)), EQUAL(status, omp_irc_no_value);
  CHECK(!omp_get_interop_int(object, (omp_interop_property_t)0, &status)), EQUAL(status, omp_irc_out_of_range);
  CHECK(strcmp(omp_get_interop_name(object, omp_ipr_vendor_name), "vendor_name") == 0);
  CHECK(strcmp(omp_get_interop_type_desc(object, omp_ipr_device_num), "int") == 0);
  CHECK(strstr(omp_get_interop_rc_desc(object, omp_irc_empty), "omp_interop_none"));
#pragma omp target nowait depend(out : flag) map(from : flag)
  {
    usleep(50000);
    flag = 1;
  }
#pragma omp interop use(object) depend(in : flag)
  EQUAL(flag, 1);
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
  omp_get_interop_int(object, omp_ipr_device_num, &status);
  EQUAL(status, omp_irc_empty);
}

int main(void) {
  routines();
  interop();
#if __clang_major__ >= 22 /* LLVM 19's library, which the program is linked against, lacks these. */
  for (int device = 0; device <= HOST; device++)
    EQUAL(omp_get_device_from_uid(omp_get_uid_from_device(device)), device);
  EQUAL(omp_get_device_from_uid("no such device"), omp_invalid_device);
  CHECK(omp_target_is_accessible(&checks, sizeof checks, 0));
#endif
  return finish();
}
