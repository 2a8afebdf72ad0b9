/* The OpenACC half of a mixed program, built by gcc. */
#include "parts.h"
#include <openacc.h>

void openacc_add(int *data, int amount) {
#pragma acc parallel loop copy(data[0 : LENGTH]) async(1)
  for (int i = 0; i < LENGTH; i++) data[i] += amount;
#pragma acc wait(1)
}

void openacc_hold(int *data) { acc_copyin(data, LENGTH * sizeof *data); }
void openacc_let_go(int *data) { acc_copyout_finalize(data, LENGTH * sizeof *data); }
void *openacc_address(int *data) { return acc_deviceptr(data); }
void openacc_choose(int device) { acc_set_device_num(device, acc_device_default); }
void openacc_shut_down(void) { acc_shutdown(acc_device_default); }

void *openacc_map(int *data) {
  void *memory = acc_malloc(LENGTH * sizeof *data);
  acc_map_data(data, memory, LENGTH * sizeof *data);
  acc_update_device(data, LENGTH * sizeof *data);
  return memory;
}

void openacc_unmap_and_free(int *data, void *memory) { acc_unmap_data(data), acc_free(memory); }
