// A correct program that does all it can with memory that shares its pages with data which is newer on the device.
#include "../support/check.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

// Only `newer` is mapped.
struct page {
  double newer[8];
  char text[64];
  int ends[2], number;
  struct stat status;
  pthread_mutex_t mutex;
  pthread_cond_t changed;
};

static struct page *shared;
static volatile sig_atomic_t signals;
static sigjmp_buf landing;

static void write_on_device(double *newer) {
#pragma omp target map(alloc : newer[0 : 8])
  newer[3] += 1;
}

static void system_calls(struct page *page) {
  write_on_device(page->newer);
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, page->ends) == 0 && fstat(page->ends[0], &page->status) == 0);
  strcpy(page->text, "first");
  struct iovec parts[] = {{page->text, 3}, {page->text + 3, 3}};
  CHECK(writev(page->ends[0], parts, 2) == 6 && ioctl(page->ends[1], FIONREAD, &page->number) == 0);
  struct msghdr message = {.msg_iov = &(struct iovec){page->text + 8, 6}, .msg_iovlen = 1};
  CHECK(recvmsg(page->ends[1], &message, 0) == page->number && strcmp(page->text + 8, "first") == 0);
  CHECK(read(-1, page->text, 1) == -1 && errno == EBADF);
}

static void *receive(void *data) {
  struct page *page = data;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  CHECK(read(page->ends[1], page->text, 7) == 7);
  for (int round = 0; round < 100; round++) {
    pthread_mutex_lock(&page->mutex);
    while (page->number != 2 * round + 1) pthread_cond_wait(&page->changed, &page->mutex);
    page->number++;
    pthread_cond_signal(&page->changed);
    pthread_mutex_unlock(&page->mutex);
  }
  return NULL;
}

static void *sleep_for_ever(void *data) {
  struct page *page = data;
  return read(page->ends[0], page->text + 32, 1) == 1 ? NULL : data;
}

// The first thread is inside a system call when the page comes to be watched.
static void threads(struct page *page) {
  pthread_t thread;
  void *result;
  page->number = 0;
  CHECK(pthread_create(&thread, NULL, receive, page) == 0);
  usleep(2000);
  write_on_device(page->newer);
  CHECK(write(page->ends[0], "second", 7) == 7);
  for (int round = 0; round < 100; round++) {
    write_on_device(page->newer);
    pthread_mutex_lock(&page->mutex);
    page->number++;
    pthread_cond_signal(&page->changed);
    while (page->number != 2 * round + 2) pthread_cond_wait(&page->changed, &page->mutex);
    pthread_mutex_unlock(&page->mutex);
  }
  CHECK(pthread_join(thread, NULL) == 0 && strcmp(page->text, "second") == 0);
  CHECK(pthread_create(&thread, NULL, sleep_for_ever, page) == 0);
  usleep(2000);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void count_signal(int signal) {
  struct stat *status = &shared->status;
  signals += signal == SIGALRM && fstat(shared->ends[0], status) == 0;
}

static void jump_out(int signal) { siglongjmp(landing, signal); }

static void handlers(struct page *page) {
  struct sigaction action = {.sa_handler = count_signal}, found;
  sigfillset(&action.sa_mask);
  CHECK(sigaction(SIGALRM, &action, NULL) == 0 && sigaction(SIGALRM, NULL, &found) == 0);
  CHECK(found.sa_handler == count_signal && !(found.sa_flags & SA_SIGINFO));
  struct itimerval often = {{0, 1000}, {0, 1000}}, never = {{0, 0}, {0, 0}};
  CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
  for (signals = 0; signals < 10;) {
    write_on_device(page->newer);
    CHECK(read(page->ends[1], page->text, 1) == -1 && errno == EINTR);
  }
  if (sigsetjmp(landing, 1) == 0) {
    signal(SIGALRM, jump_out);
    for (;;) pause();
  }
  signal(SIGALRM, SIG_IGN);
  CHECK(setitimer(ITIMER_REAL, &never, NULL) == 0);
  // A fault of its own still gets to its handler.
  volatile char *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, jump_out);
  for (volatile int round = 0; round < 2; round++)
    if (sigsetjmp(landing, 1) == 0) CHECK(*forbidden == 1);
  signal(SIGSEGV, SIG_DFL);
}

static void processes(struct page *page) {
  write_on_device(page->newer);
  strcpy(page->text, "/bin/true");
  char *arguments[] = {page->text, NULL};
  pid_t child;
  CHECK(posix_spawn(&child, page->text, NULL, NULL, arguments, environ) == 0);
  CHECK(waitpid(child, &page->number, 0) == child && page->number == 0);
  child = fork();
  if (child == 0) {
    _exit(read(page->ends[1], page->text, 1) == 1 && fstat(page->ends[0], &page->status) == 0 ? 0 : 1);
  }
  CHECK(write(page->ends[0], "x", 1) == 1 && waitpid(child, &page->number, 0) == child && page->number == 0);
}

static void *leave_stack_mapped(void *data) {
  double newer[2048] = {0};
#pragma omp target enter data map(to : newer)
#pragma omp target map(alloc : newer)
  for (int i = 0; i < 2048; i++) newer[i] += 1;
  return data;
}

static void *do_nothing(void *data) { return data; }

// The second thread gets the first one's stack.
static void reuse_a_stack(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, leave_stack_mapped, NULL) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void exercise(struct page *page) {
  *page = (struct page){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
  shared = page;
  double *newer = page->newer;
#pragma omp target data map(tofrom : newer[0 : 8])
  {
    system_calls(page);
    threads(page);
    handlers(page);
    processes(page);
  }
  CHECK(newer[3] > 100 && close(page->ends[0]) == 0 && close(page->ends[1]) == 0);
  shared = NULL;
}

// With "stale", it then shows that the page was being watched all along. "aio" ends the watch at the start.
int main(int count, char **arguments) {
  static struct page in_static;
  struct page on_stack, *on_heap = malloc(sizeof *on_heap);
  unsigned long context = 0;
  if (count > 1 && strcmp(arguments[1], "aio") == 0) syscall(SYS_io_setup, 1, &context);
  exercise(&in_static);
  exercise(&on_stack);
  exercise(on_heap);
  free(on_heap);
  reuse_a_stack();
  if (count > 1 && strcmp(arguments[1], "stale") == 0) {
    static double last[8];
#pragma omp target data map(tofrom : last)
    {
      write_on_device(last);
      CHECK(((volatile double *)last)[3] == 0);
    }
  }
  return finish();
}
