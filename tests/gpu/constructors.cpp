// Objects of the image whose constructors and destructors the compiler cannot fold away.
#include "check.h"

#pragma omp begin declare target
volatile int tickets, guards;

struct Ticket {
  int place;
  Ticket() noexcept : place(tickets + 1) { tickets = place; }
};

struct Guard {
  ~Guard() { guards = guards + 1; }
};

#ifdef KNOWS_ITS_DEVICE // LLVM's constructors do not.
struct Home {
  int device = omp_get_device_num();
} home;
#endif

Ticket usual;
__attribute__((init_priority(2000))) Ticket second;
__attribute__((init_priority(300))) Ticket first;
// Not in the order of their names, either way.
Guard middle, zenith, base;
#pragma omp end declare target

int main() {
  int places[4] = {};
#pragma omp target map(places)
  places[0] = first.place, places[1] = second.place, places[2] = usual.place, places[3] = tickets;
  EQUAL(places[0], 1), EQUAL(places[1], 2), EQUAL(places[2], 3), EQUAL(places[3], 3);
#ifdef KNOWS_ITS_DEVICE
  for (int device = 0; device < omp_get_num_devices(); device++) {
#pragma omp target device(device) map(places)
    places[0] = home.device;
    EQUAL(places[0], device);
  }
#endif
  return finish();
}
