// A front end that probes for mapped data gets a different error for each address.
#define _GNU_SOURCE
#include <offload.h>

#include "api.h"
#include <malloc.h>

enum { PROBES = 20000 };

static olx_lease_handle_t lease;

static ol_result_t probe(char *address, size_t size) {
  return olxMapEnter(lease, NULL, &(olx_map_item_t){address, size, OLX_MAP_PRESENT, "probed"}, 1, NULL);
}

static bool has_address(ol_result_t error, void *address) {
  char text[32];
  snprintf(text, sizeof text, "%p", address);
  return strstr(error->Details, text);
}

int main(void) {
  static char data[PROBES + 1];
  OK(olInit());
  OK(olxTakeLease(find_device("cpu", 0), &lease));
  ol_result_t first = probe(data, 1), last = NULL;
  size_t before = mallinfo2().uordblks;

  for (int i = 1; i <= PROBES; i++) last = probe(data + i, 1);
  FAILS(last, NOT_FOUND);
  CHECK(strstr(last->Details, "'probed'") && !has_address(last, data + PROBES));
  // These differ by more than their addresses.
  for (int i = 1; i <= PROBES; i++) last = probe(data, i);
  FAILS(last, NOT_FOUND);
  CHECK(mallinfo2().uordblks - before < 1 << 20);

  // An error lasts, and errors with other codes keep their details.
  CHECK(has_address(first, data) && probe(data, 1) == first);
  CHECK(strstr(olSyncEvent(NULL)->Details, "event handle is null"));
  return conclude("olInit");
}
