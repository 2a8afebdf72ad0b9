/* Runs the scripts of this folder, whose directives include this file. Offsets and lengths are in words.

   seed NUMBER WORDS                 starts a program with this much memory, which runs up to its `end`
   link POINTER TARGET               sets a record's pointer
   set OFFSET WORDS VALUE            writes on the host
   do DIRECTIVE ...                  calls a directive, with a `struct step`; a region's body runs up to its `end`
   wait DEVICE QUEUE, drain DEVICE   waits for one queue, or for all
   team THREADS                      runs the `member`s that follow at once, each up to its `end`
   ?host, ?link                      the host's memory is as `set` or `link` would leave it
   ?present DEVICE OFFSET ANSWER     the word is present, or is not
   ?device DEVICE OFFSET WORDS VALUE the device's copy holds this
   ?unattached DEVICE POINTER        the device's copy of a pointer is the host's
   ?attached DEVICE POINTER OFFSET   it leads to the device's copy of the word at OFFSET */
#include "check.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_THREADS = 4, MAX_DEVICES = 3, QUEUES = 3, MAX_ITEMS = 3, MAX_NUMBERS = 10 + 3 * MAX_ITEMS };

typedef unsigned long word;

struct record {
  word head[2], gap, tail[2], *p;
};

struct thread {
  long next, *progress;
  char dependences[MAX_DEVICES][QUEUES];
};

struct step {
  word directive, device, queue, after, addend, factor, delay, launches, sum, width;
  struct {
    word object, lower, length;
  } items[MAX_ITEMS];
  struct thread *thread;
};

typedef void directive(const struct step *);
extern directive *const directives[];

static char **lines;
static long *progress;
static word *memory;

static void run(struct thread *thread);

/* For a data region in Fortran. */
void run_body(struct thread *thread) { run(thread); }

/* The kernels' work, which `Model::compute` mirrors. */
#ifdef _OPENACC
#pragma acc routine seq
#else
#pragma omp declare target
#endif
__attribute__((noinline)) word digest(const word *input, long length, double addend, long delay) {
  for (volatile long turn = 0; turn < delay; turn++) {
  }
  word sum = (word)addend;
  for (long i = 0; i < length; i++) sum += (i + 1) * input[i];
  return sum;
}

#ifdef _OPENACC
#pragma acc routine seq
#endif
__attribute__((noinline)) void fill(word *output, long length, long width, word factor, word value) {
  for (long i = 0; i < length; i++) output[i] = (factor ? factor * output[i] : 0) + value + i / width;
}

#ifdef _OPENACC
typedef int queue_t;

/* Also chooses the device. All threads use the same queues. */
static queue_t find_queue(struct thread *thread, int device, word number) {
  acc_set_device_num(device, acc_device_not_host);
  return (int)number;
}

static void wait_for(queue_t queue) {
#pragma acc wait(queue)
}

static void drain(int device) {
  acc_set_device_num(device, acc_device_not_host);
#pragma acc wait
}

static int is_present(int device, word *host) {
  acc_set_device_num(device, acc_device_not_host);
  return acc_is_present(host, sizeof *host);
}

static word *device_address(int device, word *host) { return is_present(device, host) ? acc_deviceptr(host) : NULL; }

static void download(int device, word *to, word *from, size_t bytes) { acc_memcpy_from_device(to, from, bytes); }

static void call(const struct step *step) { directives[step->directive](step); }

static void *run_member(void *member) {
  run(member);
  return NULL;
}

static void run_team(struct thread *members, int count) {
  pthread_t threads[MAX_THREADS];
  for (int i = 0; i < count; i++) EQUAL(pthread_create(&threads[i], NULL, run_member, &members[i]), 0);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
#else
#pragma omp end declare target
typedef char *queue_t;

static queue_t find_queue(struct thread *thread, int device, word number) {
  return &thread->dependences[device][number];
}

static void wait_for(queue_t queue) {
#pragma omp taskwait depend(inout : *queue)
}

static void drain(int device) {
#pragma omp taskwait
}

static int is_present(int device, word *host) { return omp_target_is_present(host, device); }

/* gcc 12's header lacks it. */
void *omp_get_mapped_ptr(const void *, int);

static word *device_address(int device, word *host) { return omp_get_mapped_ptr(host, device); }

static void download(int device, word *to, word *from, size_t bytes) {
  EQUAL(omp_target_memcpy(to, from, bytes, 0, 0, HOST, device), 0);
}

/* clang 22 gives a `nowait` task the address of each base pointer, to attach it if it is mapped, even after its
   function has returned. So a scalar that is to be mapped stays clear of the stack that such functions use. */
static void call(const struct step *step) {
  volatile char distance[step->sum ? 1 << 15 : 1];
  distance[0] = 0;
  directives[step->directive](step);
}

static void run_team(struct thread *members, int count) {
#pragma omp parallel for num_threads(count) schedule(static, 1)
  for (int i = 0; i < count; i++) run(&members[i]);
}
#endif

/* A directive's variables. They are on the stack, in slots that later directives use for others. */
#define OPERANDS                                                                                                       \
  int device = step->device;                                                                                           \
  queue_t queue = find_queue(step->thread, device, step->queue),                                                       \
          after = find_queue(step->thread, device, step->after);                                                       \
  double addend = step->addend;                                                                                        \
  long delay = step->delay, width = step->width, factor = step->factor
#define ITEM(i)                                                                                                        \
  long lo##i = step->items[i].lower, n##i = step->items[i].length;                                                     \
  word *a##i = memory + step->items[i].object, *start##i = a##i + lo##i;                                               \
  struct record *r##i = (struct record *)a##i

static void expect(struct thread *thread, word actual, word expected) {
  if (actual == expected) return;
  printf("line %ld: found %lu, where the model has %lu\n", *thread->progress, actual, expected);
  fflush(stdout);
  _exit(1);
}

static void expect_all(struct thread *thread, const word *words, word length, word expected) {
  for (word i = 0; i < length; i++) expect(thread, words[i], expected);
}

static void expect_on_device(struct thread *thread, int device, word offset, word length, word expected) {
  word *address = device_address(device, memory + offset), copy[length];
  expect(thread, address != NULL, 1);
  download(device, copy, address, sizeof copy);
  expect_all(thread, copy, length, expected);
}

static int is(const char *line, const char *verb) { return !strncmp(line, verb, strlen(verb)); }

static void check(struct thread *thread, const char *line, const word *n) {
  int device = (int)n[0];
  if (is(line, "?host"))
    expect_all(thread, memory + n[0], n[1], n[2]);
  else if (is(line, "?link"))
    expect(thread, memory[n[0]], (word)(memory + n[1]));
  else if (is(line, "?present"))
    expect(thread, is_present(device, memory + n[1]), n[2]);
  else if (is(line, "?device"))
    expect_on_device(thread, device, n[1], n[2], n[3]);
  else if (is(line, "?unattached"))
    expect_on_device(thread, device, n[1], 1, memory[n[1]]);
  else if (is(line, "?attached")) {
    word shift = (word)device_address(device, memory + n[2]) - (word)(memory + n[2]);
    expect_on_device(thread, device, n[1], 1, memory[n[1]] + shift);
  } else
    abort();
}

static void team(struct thread *thread, int count) {
  struct thread members[MAX_THREADS] = {0};
  for (int i = 0; i < count; i++) {
    while (!is(lines[thread->next++], "member")) {
    }
    members[i] = (struct thread){.next = thread->next, .progress = &progress[i]};
  }
  run_team(members, count);
  for (int i = 1; i < count; i++) progress[i] = 0;
  thread->next = members[count - 1].next;
}

static void run(struct thread *thread) {
  for (;;) {
    char *line = lines[thread->next++], *rest = strchrnul(line, ' ');
    *thread->progress = thread->next;
    word n[MAX_NUMBERS] = {0};
    for (int i = 0; *rest == ' '; i++) n[i] = strtoul(rest, &rest, 10);

    if (*line == '?')
      check(thread, line, n);
    else if (is(line, "end"))
      return;
    else if (is(line, "seed"))
      memory = calloc(n[1], sizeof(word));
    else if (is(line, "link"))
      memory[n[0]] = (word)(memory + n[1]);
    else if (is(line, "wait"))
      wait_for(find_queue(thread, (int)n[0], n[1]));
    else if (is(line, "drain"))
      drain((int)n[0]);
    else if (is(line, "team"))
      team(thread, (int)n[0]);
    else if (is(line, "set"))
      for (word i = 0; i < n[1]; i++) memory[n[0] + i] = n[2];
    else {
      struct step step = {.thread = thread};
      memcpy(&step, n, sizeof n);
      if (getenv("WITHOUT_DELAYS")) step.delay = 0;
      call(&step);
    }
  }
}

/* The second file gets the line that each thread is at, where the test can read it after a crash. */
int main(int count, char **arguments) {
  FILE *script = count == 3 ? fopen(arguments[1], "r") : NULL;
  char *text = NULL;
  size_t room = 0, total = 0;
  if (!script || getdelim(&text, &room, 0, script) < 0) return 2;
  progress = mmap(NULL, MAX_THREADS * sizeof(long), PROT_WRITE, MAP_SHARED, open(arguments[2], O_RDWR), 0);
  if (progress == MAP_FAILED) return 2;
  lines = calloc(room / strlen("end\n"), sizeof *lines);
  for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) lines[total++] = line;

  for (struct thread thread = {.progress = progress}; (size_t)thread.next < total; free(memory)) run(&thread);
  return finish();
}
