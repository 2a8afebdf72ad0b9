/* The program serves operations itself, on a port that is laid out as in LLVM 23's rpc.h. With an argument, its
   callback fails. */
#include "rpc_client.h"
#include <unistd.h>

typedef struct {
  struct {
    uint32_t port_count;
    void *doorbell;
    uint32_t *inbox, *outbox;
    struct Header *headers;
    Packet *packets;
  } *process;
  uint64_t own_lanes;
  uint32_t lanes, index, sent;
  _Bool has_received, owns_packets;
} ServerPort;

enum { SUCCESS, ERROR = 0x1000, UNHANDLED, DOUBLE = 'u' << 24, ADD, FAIL };
static uint64_t total;
static int offers;

static uint32_t count_offer(ServerPort *port, uint32_t lanes) {
  offers += port->lanes == lanes && port->owns_packets && !port->has_received;
  return UNHANDLED;
}

static uint32_t serve(ServerPort *port, uint32_t lanes) {
  struct Header header = port->process->headers[port->index];
  if (header.opcode == FAIL) return ERROR;
  if (header.opcode != DOUBLE && header.opcode != ADD) return UNHANDLED;
  // The kernel does not wait for this one, and so ends first.
  if (header.opcode == ADD) usleep(20000);
  for (uint32_t each = 0; each < lanes; each++) {
    uint64_t *word = port->process->packets[port->index * lanes + each].words;
    if (header.lanes >> each & 1) header.opcode == ADD ? (total += *word) : (*word *= 2);
  }
  port->has_received = header.opcode == ADD;
  if (header.opcode == DOUBLE) {
    __atomic_store_n(port->process->outbox + port->index, port->sent ^= 1, __ATOMIC_RELEASE);
    port->owns_packets = 0;
  }
  return SUCCESS;
}

int main(int argc, char **argv) {
  // LLVM 22's library, which the program is linked with, lacks it.
  void (*add)(uint32_t (*)(ServerPort *, uint32_t)) = dlsym(RTLD_DEFAULT, "__tgt_register_rpc_callback");
  add(count_offer), add(serve), add(count_offer);
  int wrong = 0;
#pragma omp target map(wrong)
  {
    for (int i = 0; i < 3; i++) {
      Port port = open_port(DOUBLE);
      send_words(&port, i + 20, 0, 0);
      wrong += result_of(&port) != 2 * i + 40;
    }
    remote_puts("the runtime serves the rest");
    post(argc > 1 ? FAIL : ADD, 7);
  }
  EQUAL(wrong, 0), EQUAL(total, 7), EQUAL(offers, 5);
  return finish();
}
