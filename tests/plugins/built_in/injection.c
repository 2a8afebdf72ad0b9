/* A profiler for NVTX, which prints each range when it is closed. Like Nsight Systems, it is an acc_prof tool too. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char ranges[8][256];
static _Thread_local int depth;

static nvtxDomainHandle_t create(const char *name) { return (nvtxDomainHandle_t)strdup(name); }

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
  if (event->version != NVTX_VERSION || event->size != NVTX_EVENT_ATTRIB_STRUCT_SIZE) abort();
  if (event->messageType != NVTX_MESSAGE_TYPE_ASCII) abort();
  char payload[32] = "";
  if (event->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)
    snprintf(payload, sizeof payload, " = %llu", (unsigned long long)event->payload.ullValue);
  snprintf(ranges[depth], sizeof ranges[0], "%s: %s%s", (const char *)domain, event->message.ascii, payload);
  return depth++;
}

static int pop(nvtxDomainHandle_t domain) {
  depth--;
  if (depth < 0 || strncmp(ranges[depth], (const char *)domain, strlen((const char *)domain)) != 0) abort();
  printf("%d %s\n", depth, ranges[depth]);
  return depth;
}

static void unexpected(void) { abort(); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const unsigned sizes[NVTX_CB_MODULE_SIZE] = {
      [NVTX_CB_MODULE_CORE] = NVTX_CBID_CORE_SIZE,     [NVTX_CB_MODULE_CUDA] = NVTX_CBID_CUDA_SIZE,
      [NVTX_CB_MODULE_OPENCL] = NVTX_CBID_OPENCL_SIZE, [NVTX_CB_MODULE_CUDART] = NVTX_CBID_CUDART_SIZE,
      [NVTX_CB_MODULE_CORE2] = NVTX_CBID_CORE2_SIZE,   [NVTX_CB_MODULE_SYNC] = NVTX_CBID_SYNC_SIZE};
  const NvtxExportTableVersionInfo *info = export_table(NVTX_ETID_VERSIONINFO);
  const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
  if (info->struct_size != sizeof *info || info->version != NVTX_VERSION) abort();
  if (callbacks->struct_size != sizeof *callbacks || export_table(NVTX_ETID_SIZE)) abort();
  info->SetInjectionNvtxVersion(NVTX_VERSION);

  NvtxFunctionTable table = NULL;
  for (int module = NVTX_CB_MODULE_CORE; module < NVTX_CB_MODULE_SIZE; module++) {
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || size != sizes[module]) abort();
    for (unsigned id = 1; id < size; id++) *table[id] = unexpected;
  }
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_SIZE, &table, NULL)) abort();
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, NULL);
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
  return getenv("DECLINE") == NULL;
}

void InitializeToolsInjection(void) {}
void acc_register_library(void) { puts("acc_prof"); }
