/* A small client of LLVM's RPC, in place of its GPU C library, which no package has. LLVM 22's server accepts it.
   With -DLLVM_23 it has that version's layout. In a twin, each thread is one lane of a wavefront of its own. */
#ifndef RPC_CLIENT_H
#define RPC_CLIENT_H

#include "check.h"
#include <sched.h>
#include <stdarg.h>

#define LIBC(number) ((uint32_t)'c' << 24 | (number))
// NOLINTBEGIN(performance-enum-size): C has no smaller ones.
enum { NOOP, EXIT, WRITE_STDOUT, WRITE_STDERR, WRITE_STREAM, PUTS, FREAD, FGETS, FOPEN, FCLOSE, MALLOC, FREE };
enum { HOST_CALL = 12, ABORT, FEOF, FERROR, CLEARERR, FSEEK, FTELL, FFLUSH, UNGETC, PRINTF, PRINTF_PACKED = 24 };
enum { REMOVE = 27, RENAME, SYSTEM };
/* Any other stream is the address of the host's FILE. */
enum { STDIN = 1, STDOUT, STDERR };
// NOLINTEND(performance-enum-size)

#ifdef LLVM_23
#define LOCK_WORDS 512
#elif !defined(LOCK_WORDS)
#define LOCK_WORDS 128
#endif

typedef struct {
  uint64_t words[8];
} Packet;

typedef struct {
  uint32_t port_count;
#ifdef LLVM_23
  struct Doorbell {
    uint64_t *value;
  } *doorbell;
#endif
  uint32_t *inbox, *outbox;
  struct Header {
    uint64_t lanes;
    uint32_t opcode;
  } *headers;
  Packet *packets;
  uint32_t locks[LOCK_WORDS];
} Client;

typedef struct {
  uint64_t lanes;
  uint32_t index, sent;
  int has_received;
} Port;

#pragma omp begin declare target
/* It takes the place of the device runtime's. */
Client __llvm_rpc_client;

#ifdef __NVPTX__
#define LANES 32
#define lane() __nvvm_read_ptx_sreg_laneid()
#define active_lanes() __nvvm_activemask()
#define in_any_lane(lanes, condition) __nvvm_vote_any_sync(lanes, condition)
#define from_first_lane(lanes, value) __nvvm_shfl_sync_idx_i32(lanes, value, __builtin_ctzll(lanes), 31)
#define join(lanes) __nvvm_bar_warp_sync(lanes)
#define relax() __asm__ volatile("nanosleep.u32 64;")
#define end_thread() __nvvm_exit()
#else
#define LANES 64
#define lane() (63 - omp_get_thread_num() % 64)
#define active_lanes() (1ull << lane())
#define in_any_lane(lanes, condition) (condition)
#define from_first_lane(lanes, value) (value)
#define join(lanes)
#define end_thread()
#ifdef __AMDGPU__
#define relax() /* This image is only read, and its twin runs. */
#else
#define relax() sched_yield()
#endif
#endif

static inline int leads(const Port *port) { return lane() == __builtin_ctzll(port->lanes); }

static inline uint32_t read_mailbox(const Port *port, const uint32_t *mailboxes) {
  return from_first_lane(port->lanes, __atomic_load_n(mailboxes + port->index, __ATOMIC_RELAXED));
}

static inline void close_port(Port *port) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  join(port->lanes);
  uint32_t *lock = __llvm_rpc_client.locks + port->index / 32;
  if (leads(port)) __atomic_fetch_and(lock, ~(1u << port->index % 32), __ATOMIC_RELAXED);
  join(port->lanes);
}

static inline Port open_port(uint32_t opcode) {
  Client *client = &__llvm_rpc_client;
#ifdef LLVM_23
  if (client->doorbell->value) __builtin_trap();
#endif
  Port port = {active_lanes(), 0, 0, 0};
  for (;; port.index = (port.index + 1) % client->port_count) {
    uint32_t bit = 1u << port.index % 32, *lock = client->locks + port.index / 32;
    if (!in_any_lane(port.lanes, leads(&port) && !(__atomic_fetch_or(lock, bit, __ATOMIC_RELAXED) & bit))) continue;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    port.sent = read_mailbox(&port, client->outbox);
    if (port.sent == read_mailbox(&port, client->inbox)) break;
    close_port(&port);
  }
  if (leads(&port)) client->headers[port.index].lanes = port.lanes, client->headers[port.index].opcode = opcode;
  return port;
}

static inline Packet *await_turn(Port *port) {
  while (read_mailbox(port, __llvm_rpc_client.inbox) != port->sent) relax();
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  return __llvm_rpc_client.packets + (size_t)port->index * LANES + lane();
}

static inline void hand_over(Port *port) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  join(port->lanes);
  // LLVM does not clear the mailboxes, so they may start with any value.
  port->sent = !port->sent, port->has_received = 0;
  if (leads(port)) __atomic_store_n(__llvm_rpc_client.outbox + port->index, port->sent, __ATOMIC_RELAXED);
  join(port->lanes);
}

static inline void send_words(Port *port, uint64_t first, uint64_t second, uint64_t third) {
  uint64_t *words = await_turn(port)->words;
  words[0] = first, words[1] = second, words[2] = third;
  hand_over(port);
}

static inline const uint64_t *receive(Port *port) {
  if (port->has_received) hand_over(port);
  port->has_received = 1;
  return await_turn(port)->words;
}

/* A run of bytes is its length and then the bytes, through as many packets as the longest lane's needs. */
static __attribute__((noinline)) void send_bytes(Port *port, const void *bytes, uint64_t size) {
  for (uint64_t start = 0; in_any_lane(port->lanes, start < 8 + size); start += 64) {
    Packet *packet = await_turn(port);
    if (!start) packet->words[0] = size;
    for (uint64_t at = start ? start : 8; at < start + 64 && at < 8 + size; at++)
      ((char *)packet)[at - start] = ((const char *)bytes)[at - 8];
    hand_over(port);
  }
}

static inline uint64_t receive_bytes(Port *port, void *bytes) {
  uint64_t size = 0;
  for (uint64_t start = 0; in_any_lane(port->lanes, start < 8 + size); start += 64) {
    const uint64_t *words = receive(port);
    if (!start) size = words[0];
    for (uint64_t at = start ? start : 8; at < start + 64 && at < 8 + size; at++)
      ((char *)bytes)[at - 8] = ((const char *)words)[at - start];
  }
  return size;
}

/* With its zero. It is volatile so that the loop does not become a call of strlen, which the image lacks. */
static inline uint64_t string_size(const volatile char *string) {
  uint64_t size = 0;
  while (string && string[size++]) continue;
  return size;
}

static inline void send_string(Port *port, const char *string) { send_bytes(port, string, string_size(string)); }

static inline int64_t result_of(Port *port) {
  uint64_t result = receive(port)[0];
  close_port(port);
  return (int64_t)result;
}

/* For the operations that take a few words and give one. */
static __attribute__((noinline, unused)) int64_t remote(int operation, uint64_t first, uint64_t second,
                                                        uint64_t third) {
  Port port = open_port(LIBC(operation));
  send_words(&port, first, second, third);
  return result_of(&port);
}

/* For those that have no reply. */
static inline void post(uint32_t opcode, uint64_t word) {
  Port port = open_port(opcode);
  send_words(&port, word, 0, 0);
  close_port(&port);
}

/* For those that take one or two strings. */
static inline int remote_on_strings(int operation, const char *first, const char *second) {
  Port port = open_port(LIBC(operation));
  send_string(&port, first);
  if (second) send_string(&port, second);
  return (int)result_of(&port);
}

/* `first` is the operation for stdout, which those for stderr and for other streams follow. */
static inline Port open_for_stream(int first, uintptr_t stream) {
  Port port = open_port(LIBC(first + (stream == STDOUT ? 0 : stream == STDERR ? 1 : 2)));
  if (stream > STDERR || !stream) send_words(&port, stream, 0, 0);
  return port;
}

static inline int64_t remote_fputs(const char *string, uintptr_t stream) {
  Port port = open_for_stream(WRITE_STDOUT, stream);
  send_bytes(&port, string, string_size(string) - 1);
  return result_of(&port);
}

static inline int64_t remote_puts(const char *string) {
  Port port = open_port(LIBC(PUTS));
  send_bytes(&port, string, string_size(string) - 1);
  return result_of(&port);
}

/* `mode` has up to two letters. */
static inline uintptr_t remote_fopen(const char *path, const char *mode) {
  Port port = open_port(LIBC(FOPEN));
  send_string(&port, path);
  send_words(&port, mode[0] | mode[1] << 8, 0, 0);
  return result_of(&port);
}

/* For FREAD and FGETS. */
static inline int64_t remote_read(int operation, char *to, uint64_t room, uintptr_t stream) {
  Port port = open_port(LIBC(operation));
  send_words(&port, room, stream, 0);
  uint64_t size = receive_bytes(&port, to);
  if (operation == FREAD) return result_of(&port);
  close_port(&port);
  return (int64_t)size;
}

static inline int64_t remote_call(uintptr_t function, const void *bytes, uint64_t size) {
  Port port = open_port(LIBC(HOST_CALL));
  send_bytes(&port, bytes, size);
  send_words(&port, function, 0, 0);
  return result_of(&port);
}

/* For EXIT and ABORT. */
static inline void remote_end(int operation, int status) {
  Port port = open_port(LIBC(operation));
  send_words(&port, 0, 0, 0);
  receive(&port);
  send_words(&port, status, 0, 0);
  close_port(&port);
  end_thread();
}

#if defined(__NVPTX__) || defined(__AMDGPU__)
#define as_on_gpu(format, list, room) ((void)(room), list)
#else
/* Lays a twin's arguments out as AMD's GPUs do. */
static inline const char *as_on_gpu(const char *format, va_list list, char *room) {
  char *end = room;
#define TAKE(type) (*(type *)end = va_arg(list, type), end += sizeof(type))
  while ((format = strchr(format, '%'))) {
    int is_long = 0;
    for (format++; strchr("-+ #.*0123456789hlz", *format); format++) {
      is_long |= *format == 'l' || *format == 'z';
      if (*format == '*') TAKE(int);
    }
    if (strchr("efgaEFGA", *format))
      TAKE(double);
    else if (is_long || strchr("spn", *format))
      TAKE(long);
    else if (*format != '%')
      TAKE(int);
    format++;
  }
  return room;
}
#endif

static __attribute__((noinline, unused)) int remote_fprintf(uintptr_t stream, const char *format, ...) {
  char room[256];
  va_list list;
  va_start(list, format);
  Port port = open_for_stream(LANES == 32 ? PRINTF : PRINTF_PACKED, stream);
  send_string(&port, format);
  uint64_t size = receive(&port)[0];
  send_bytes(&port, as_on_gpu(format, list, room), size);
  va_end(list);
  for (;;) {
    const uint64_t *words = receive(&port);
    uint64_t result = words[0], string = words[1];
    if (!in_any_lane(port.lanes, string != 0)) return close_port(&port), (int)result;
    send_string(&port, (const char *)string); // NOLINT(performance-no-int-to-ptr)
  }
}
#pragma omp end declare target

#endif
