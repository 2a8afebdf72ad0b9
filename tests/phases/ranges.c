/* NVTX and ROCTx ranges around kernels. The argument names a scene. */
#include "heap.h"
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

/* Weak, so that the program can run with a ROCTx library or without one. */
__attribute__((weak)) void roctxMarkA(const char *);
__attribute__((weak)) int roctxRangePushA(const char *);
__attribute__((weak)) int roctxRangePop(void);
__attribute__((weak)) uint64_t roctxRangeStartA(const char *);
__attribute__((weak)) void roctxRangeStop(uint64_t);

static void kernel(void) {
#pragma omp target
  {
  }
}

static nvtxEventAttributes_t attributes(nvtxMessageType_t type, nvtxMessageValue_t message) {
  return (nvtxEventAttributes_t){
      .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = type, .message = message};
}

static nvtxEventAttributes_t ascii(const char *text) {
  return attributes(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = text});
}

static void forms(void) {
  EQUAL(nvtxRangePushA("before any device"), 0);
  EQUAL(nvtxRangePop(), 0);
  CHECK(nvtxRangePop() < 0);

  nvtxEventAttributes_t narrow = ascii("ex"), nameless = attributes(NVTX_MESSAGE_UNKNOWN, (nvtxMessageValue_t){0});
  nvtxEventAttributes_t wide = attributes(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = L"wide ex"});
  EQUAL(nvtxRangePushA("outer"), 0);
  EQUAL(nvtxRangePushW(L"\u0394t"), 1);
  EQUAL(nvtxRangePushEx(&narrow), 2);
  kernel();
  for (int level = 2; level >= 0; level--) EQUAL(nvtxRangePop(), level);
  nvtxMarkA("mark"), nvtxMarkW(L"mark"), nvtxMarkEx(&wide), nvtxMarkEx(&nameless), nvtxMarkA(NULL);

  nvtxRangeId_t first = nvtxRangeStartA("first"), second = nvtxRangeStartW(L"second"), third = nvtxRangeStartEx(&wide);
  nvtxRangeEnd(first);
  kernel();
  nvtxRangeEnd(third), nvtxRangeEnd(second);

  char reused[16];
  for (int step = 0; step < 4; step++) {
    snprintf(reused, sizeof reused, "colour %d", step % 2);
    nvtxRangePushA(reused);
    kernel();
    nvtxRangePop();
  }
}

static void domains(void) {
  char text[] = "solve";
  nvtxDomainHandle_t library = nvtxDomainCreateA("lib"), again = nvtxDomainCreateW(L"lib");
  nvtxMessageValue_t handle = {.registered = nvtxDomainRegisterStringA(library, text)};
  nvtxEventAttributes_t solve = attributes(NVTX_MESSAGE_TYPE_REGISTERED, handle);
  handle.registered = nvtxDomainRegisterStringW(library, L"whole");
  nvtxEventAttributes_t whole = attributes(NVTX_MESSAGE_TYPE_REGISTERED, handle), mark = ascii("mark");
  text[0] = 0;

  nvtxRangeId_t id = nvtxDomainRangeStartEx(library, &whole);
  EQUAL(nvtxRangePushA("default"), 0);
  EQUAL(nvtxDomainRangePushEx(library, &solve), 0);
  kernel();
  EQUAL(nvtxRangePop(), 0);
  kernel();
  EQUAL(nvtxDomainRangePop(again), 0);
  kernel();
  nvtxDomainMarkEx(library, &mark);
  nvtxDomainRangeEnd(library, id);
  kernel();
  nvtxDomainDestroy(library);
}

/* The library has its own copy of NVTX's headers. */
static void copies(void) {
  void (*scoped)(void (*)(void)) = dlsym(dlopen(getenv("TEST_LIBRARY"), RTLD_NOW), "scoped");
  nvtxRangePushA("caller");
  scoped(kernel);
  kernel();
  EQUAL(nvtxRangePop(), 0);
}

static void *end_and_abandon(void *id) {
  EQUAL(nvtxRangePushA("abandoned"), 0);
  kernel();
  nvtxRangeEnd(*(nvtxRangeId_t *)id);
  return NULL;
}

static void threads(void) {
  nvtxRangePushA("main");
  for (int round = 0; round < 2; round++) {
    pthread_t thread;
    nvtxRangeId_t id = nvtxRangeStartA("handed over");
    pthread_create(&thread, NULL, end_and_abandon, &id);
    pthread_join(thread, NULL);
    kernel();
  }
  nvtxRangePop();
  nvtxMarkA("joined");
}

/* Only the second child offloads. */
static void forks(void) {
  nvtxRangePushA("parent");
  for (int child = 0; child < 2; child++) {
    if (fork() == 0) {
      EQUAL(nvtxRangePushA(child ? "worker" : "bystander"), 1);
      if (!child) _exit(failures);
      kernel();
      nvtxRangePop();
      EQUAL(nvtxRangePop(), 0);
      exit(failures);
    }
    int status;
    wait(&status);
    EQUAL(status, 0);
  }
  exit(failures);
}

static void roctx(void) {
  uint64_t id = roctxRangeStartA("whole");
  nvtxRangeId_t other = nvtxRangeStartA("nvtx");
  printf("level %d\n", roctxRangePushA("step"));
  kernel();
  printf("level %d\n", roctxRangePop());
  nvtxRangeEnd(other);
  roctxMarkA("mark");
  kernel();
  roctxRangeStop(id);
}

static void annotate(void) {
  nvtxRangePushA("narrow"), nvtxMarkW(L"wide"), nvtxRangePop();
  nvtxRangeEnd(nvtxRangeStartA("started"));
  roctxRangePushA("roctx"), roctxRangePop();
}

/* A full buffer may allocate once. */
static void repeated(void) { CHECK(allocations_in(annotate) < 10); }

int main(int count, char **arguments) {
  struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {{"forms", forms}, {"domains", domains}, {"copies", copies},    {"threads", threads},
                {"forks", forks}, {"roctx", roctx},     {"repeated", repeated}};
  for (size_t index = 0; index < sizeof scenes / sizeof *scenes; index++)
    if (!strcmp(arguments[1], scenes[index].name)) scenes[index].play();
  return conclude("__tgt_target_kernel");
}
