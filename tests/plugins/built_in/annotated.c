/* A program with NVTX ranges of its own. */
#include <nvtx3/nvToolsExt.h>

int main(void) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  nvtxEventAttributes_t step = {.version = NVTX_VERSION,
                                .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                .message.ascii = "step"};
  int cells[4] = {0};
  nvtxDomainRangePushEx(domain, &step);
#pragma omp target map(cells) // step
  cells[0]++;
  nvtxDomainRangePop(domain);
  return cells[0] != 1;
}
