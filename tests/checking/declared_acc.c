// OpenACC's declared variables. With -DDIRECTIVE, gcc drops the update without a trace.
#include "twins.h"
#include <openacc.h>

static int table[6] = {1, 2, 3};
#pragma acc declare copyin(table)

#pragma acc routine seq
__attribute__((noinline)) static int next(int index) { return table[index]++; }

static int stale(void) {
  int seen[2] = {0};
  table[1] = 7;
#ifdef DIRECTIVE
#pragma acc update device(table)
#else
  acc_update_device(table, EITHER(sizeof *table, sizeof table));
#endif
#pragma acc serial copy(seen) async // stale
  seen[0] = next(1), seen[1] = next(2);
#pragma acc wait
#ifdef DIRECTIVE
#pragma acc update self(table)
#else
  acc_update_self(table + 2, sizeof *table);
#endif
  return seen[0] == 7 && seen[1] == 3 && table[2] == 4;
}

int main(int argc, char **argv) {
  const struct scene scenes[] = {{"stale", stale}};
  return play(scenes, 1, argv[argc - 1]);
}
