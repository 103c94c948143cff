// libsennit_transport_ucx.so. UCX chooses its own devices and rails, by its UCX_ variables, so it is one device here.
#include "base/process.h"
#include "transport/ucx/endpoint.h"

namespace sennit::ucx {
namespace {

struct Context {
  ucp_context_h handle = nullptr;
  uint32_t memory_kinds = SENNIT_TRANSPORT_HOST_MEMORY;
};

struct End : Endpoint {
  explicit End(const sennit_transport_path& path) : Endpoint(per_process<Context>().handle, *path.progress) {}
};

sennit_status start(const sennit_transport_host* host, int32_t* device_count) {
  net::runtime_services = host;
  return net::explaining([&] {
    Context& context = per_process<Context>();
    ucp_params_t parameters{};
    parameters.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED;
    parameters.features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP;
    parameters.mt_workers_shared = 1;
    check(ucp_init(&parameters, nullptr, &context.handle), "start");
    // A UCX without CUDA would crash on a device pointer.
    ucp_context_attr_t attributes{};
    attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    check(ucp_context_query(context.handle, &attributes), "tell its kinds of memory");
    if ((attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1) != 0)
      context.memory_kinds |= SENNIT_TRANSPORT_CUDA_MEMORY;
    *device_count = 1;
  });
}

void describe(int32_t, sennit_transport_device* device) {
  store_text(device->name, "UCP");
  device->memory_kinds = per_process<Context>().memory_kinds;
}

}  // namespace
}  // namespace sennit::ucx

using namespace sennit;

constinit const sennit_transport sennit_transport_v1 = net::table_of<ucx::End>(0, ucx::start, ucx::describe);
