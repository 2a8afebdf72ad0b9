/* Every operation of LLVM's GPU C library that returns. With an argument, it also has what LLVM 22 gets wrong. */
#include "rpc_client.h"
#include <unistd.h>

#define TEN "0123456789"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN
/* Each is printed by a kernel and by the host. */
#define FORMATS(print, stream)                                                                                         \
  print(stream, "no arguments, 100%%\n");                                                                              \
  print(stream, "%d %ld %c %f %u %lld %hhu %zu\n", -1, -2L, 'c', 0.25, 3u, 1LL << 40, 0x180, sizeof(long));            \
  print(stream, "%#x %#o %+5d|%-5d|%05d|% d %X %hu\n", 255, 8, 1, 2, 3, 4, 0xabcu, 0x10001);                           \
  print(stream, "%e %g %g %.0f %10.3f %a %G\n", 1234.5, 1e-7, 100.0, 2.5, 3.14159, 1.0, 1e20);                         \
  print(stream, "%*d|%-*.*f|%.*s|%8s|%s|%p\n", 4, 1, 8, 2, 0.125, 2, "abc", "right", "", (void *)16);                  \
  if (has_all) print(stream, "%hhd %p\n", 0x180, (void *)0);                                                           \
  print(stream, HUNDRED "%s%d%s\n", HUNDRED HUNDRED, 7, "end")

static char *contents(FILE *file) {
  size_t size = ftell(file);
  char *text = calloc(size + 1, 1);
  if (fseek(file, 0, SEEK_SET) || fread(text, 1, size, file) != size || fclose(file)) abort();
  return text;
}

static void formats(int has_all) {
  FILE *ours = tmpfile(), *hosts = tmpfile();
  uintptr_t stream = (uintptr_t)ours;
#pragma omp target
  {
    FORMATS(remote_fprintf, stream);
  }
#pragma clang diagnostic ignored "-Wformat"
  FORMATS(fprintf, hosts);
  char *printed = contents(ours), *expected = contents(hosts);
  if (strcmp(printed, expected) != 0) printf("%s\nshould be\n%s\n", printed, expected);
  EQUAL(strcmp(printed, expected), 0);
  free(printed), free(expected);
}

static void standard_streams(void) {
  int64_t results[6];
  printf("host, ");
#pragma omp target map(from : results)
  {
    results[0] = remote_fprintf(STDOUT, "%s %d, ", "kernel", 1);
    results[1] = remote_fputs("kernel 2, ", STDOUT);
    results[2] = remote_puts("kernel 3");
    results[3] = remote_fprintf(STDERR, "to %s", "stderr") + remote_fputs(", twice\n", STDERR);
    results[4] = remote(FFLUSH, STDOUT, 0, 0) | remote(FFLUSH, 0, 0, 0);
    results[5] = remote(UNGETC, 'x', STDIN, 0);
    post(LIBC(NOOP), 0);
  }
  puts("host again");
  EQUAL(results[0], 10), EQUAL(results[1], 10), EQUAL(results[2], 9), EQUAL(results[3], 17), EQUAL(results[4], 0);
  EQUAL(results[5], 'x'), EQUAL(getchar(), 'x');
}

/* The lanes of a warp differ in their formats, their numbers of strings and the lengths of those. */
static void many_threads(int has_all) {
  enum { COUNT = 96 };
  FILE *file = tmpfile();
  uintptr_t stream = (uintptr_t)file;
  int lengths[COUNT];
#define LINE(i)                                                                                                        \
  (i) % 3 == 1 ? "[%d %s %s]\n" : (i) % 3 && has_all ? "<%d %s>\n" : "<%d %s %s>\n", i, &(HUNDRED)[i], "third"
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(COUNT / 2) map(from : lengths)
  for (int i = 0; i < COUNT; i++) lengths[i] = remote_fprintf(stream, LINE(i));
  char *printed = contents(file), line[200];
  size_t total = 0;
  for (int i = 0; i < COUNT; i++) {
    EQUAL(lengths[i], snprintf(line, sizeof line, LINE(i)));
    CHECK(strstr(printed, line));
    total += lengths[i];
  }
  EQUAL(strlen(printed), total);
  free(printed);
}

static void files(void) {
  char old[] = "/tmp/rpc-XXXXXX", new[sizeof old + 1], line[20], rest[300] = "";
  close(mkstemp(old));
  snprintf(new, sizeof new, "%s2", old);
  int64_t results[16];
#pragma omp target map(from : results, line)
  {
    int64_t *next = results;
    uintptr_t file = remote_fopen(old, "w");
    *next++ = remote_fputs("first\n" HUNDRED HUNDRED, file);
    *next++ = remote_read(FREAD, rest, 1, file);
    *next++ = (int)remote(FERROR, file, 0, 0) != 0;
    *next++ = (int)remote(FCLOSE, file, 0, 0) | remote_on_strings(RENAME, old, new);
    *next++ = (int64_t)remote_fopen(old, "r");
    file = remote_fopen(new, "r");
    *next++ = remote_read(FGETS, line, sizeof line, file);
    *next++ = remote_read(FREAD, rest, sizeof rest, file);
    *next++ = remote_read(FGETS, rest + 250, 10, file);
    *next++ = (int)remote(FEOF, file, 0, 0) != 0;
    remote(CLEARERR, file, 0, 0);
    *next++ = (int)remote(FEOF, file, 0, 0);
    *next++ = (int)remote(FSEEK, file, -6, SEEK_END);
    *next++ = remote(FTELL, file, 0, 0);
    *next++ = (int)remote(FCLOSE, file, 0, 0) | remote_on_strings(REMOVE, new, NULL);
    *next++ = remote_on_strings(REMOVE, new, NULL);
    *next++ = remote_on_strings(SYSTEM, "exit 3", NULL);
  }
  const int64_t expected[] = {206, 0, 1, 0, 0, 7, 200, 0, 1, 0, 0, 200, 0, -1, 3 << 8};
  for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) EQUAL(results[i], expected[i]);
  EQUAL(strcmp(line, "first\n"), 0), EQUAL(strcmp(rest, HUNDRED HUNDRED), 0);
}

static uint64_t sum(const int *numbers) {
  uint64_t total = 1ull << 40;
  for (int i = 0; i < 30; i++) total += numbers[i];
  return total;
}

static void host_calls(void) {
  uintptr_t function = (uintptr_t)sum;
  int wrong = 0;
#pragma omp target parallel for num_threads(40) reduction(+ : wrong)
  for (int i = 0; i < 40; i++) {
    int numbers[30];
    for (int j = 0; j < 30; j++) numbers[j] = i + j;
    wrong += remote_call(function, numbers, sizeof numbers) != (1ll << 40) + 30 * i + 435;
  }
  EQUAL(wrong, 0);
}

int main(int argc, char **argv) {
  formats(argc > 1);
  standard_streams();
  many_threads(argc > 1);
  files();
  host_calls();
  return finish();
}
