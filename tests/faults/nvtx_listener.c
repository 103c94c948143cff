/* An NVTX tool, loaded as Nsight's is, that prints each range's start and end. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static nvtxDomainHandle_t create_domain(const char* name) {
  static char domain;
  fprintf(stderr, "domain %s\n", name);
  return (nvtxDomainHandle_t)&domain;
}

static nvtxRangeId_t start_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) {
  static nvtxRangeId_t latest;
  (void)domain;
  fprintf(stderr, "start %d: %s, %d bytes\n", (int)++latest, range->message.ascii, (int)range->payload.ullValue);
  return latest;
}

static void end_range(nvtxDomainHandle_t domain, nvtxRangeId_t range) {
  (void)domain;
  fprintf(stderr, "end %d\n", (int)range);
}

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks* callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  unsigned size;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size)) return 0;
  *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
  *table[NVTX_CBID_CORE2_DomainRangeStartEx] = (NvtxFunctionPointer)start_range;
  *table[NVTX_CBID_CORE2_DomainRangeEnd] = (NvtxFunctionPointer)end_range;
  return 1;
}
