// What a launch costs when the kernel does nothing.
namespace sennit::benchmark {

__global__ void do_nothing() {}

const void* empty_kernel() { return reinterpret_cast<const void*>(do_nothing); }

}  // namespace sennit::benchmark
