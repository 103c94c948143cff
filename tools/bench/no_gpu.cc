// gpu.h for a build without CUDA.
#include "bench/gpu.h"
#include "failure.h"

namespace sennit::command {

GpuSurvey survey_gpus() { return {0, "this Sennit was built without CUDA. Build it where nvcc is found"}; }

std::unique_ptr<Gpu> Gpu::open(int /*device*/) { throw Failure(kExitFailure, survey_gpus().obstacle); }

}  // namespace sennit::command
