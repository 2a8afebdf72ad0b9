/* OpenACC's queues, on which a transfer runs long after its call. */
#include "directives.h"

static int table[N], state[N], relayed[N];

int main(int argc, char **argv) {
  start(argv);
  table[5] = 1;
  void *buffer = acc_malloc(sizeof relayed);
#pragma acc enter data copyin(table, state, relayed) async(1)
  for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop present(table, state, relayed) async(1)
    for (int i = 0; i < N; i++) relayed[i] = state[i] += table[i];
    if (!is_mended) {
#pragma acc update device(table) async(1) // finds table: 4 duplicate transfer
    }
    // Each of these has new bytes, though the host may still have the old ones when its call returns.
#pragma acc update self(relayed) async(1)
    acc_memcpy_to_device_async(buffer, relayed, sizeof relayed, 1);
  }
#pragma acc exit data copyout(state) delete(table, relayed) async(1)
#pragma acc wait
  acc_free(buffer);
  EQUAL(state[5], ROUNDS);
  EQUAL(relayed[5], ROUNDS);
  return finish();
}
