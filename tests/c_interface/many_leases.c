/* Takes leases until the device refuses one, and maps the same array under each. */
#define _GNU_SOURCE
#include <offload.h>

#include "api.h"

enum { MOST = 1024 };

int main(void) {
  static olx_lease_handle_t leases[MOST + 1];
  char data[8] = {1};
  olx_map_item_t item = {data, sizeof data, OLX_MAP_TO | OLX_MAP_FROM};
  OK(olInit());
  ol_device_handle_t device = find_device("cpu", 0);

  int taken = 0;
  ol_result_t refusal = NULL;
  while (taken <= MOST && !(refusal = olxTakeLease(device, &leases[taken])))
    OK(olxMapEnter(leases[taken++], NULL, &item, 1, NULL));
  /* The C interface may have one of its own. */
  CHECK(taken == MOST || taken == MOST - 1);
  CHECK(code_of(refusal) == OL_ERRC_OUT_OF_RESOURCES && strstr(refusal->Details, "already has 1024 leases"));

  data[0] = 2;
  for (int i = 0; i < taken; i++) {
    EQUAL(data[0], 2);
    OK(olxMapExit(leases[i], NULL, &item, 1, NULL));
    OK(olxGiveBackLease(leases[i], NULL));
  }
  EQUAL(data[0], 1);
  OK(olxTakeLease(device, &leases[0]));
  return conclude("olInit");
}
