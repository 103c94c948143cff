#include <algorithm>
#include <cfenv>
#include <cstdio>
#include <mutex>

#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/machine.h"
#include "gpusim/machine/ptx/origin.h"
#include "gpusim/machine/ptx/statement.h"

namespace gpusim {

struct Kernel {
  explicit Kernel(const Function& declared) : function(declared) {}

  const Function& function;
  mutable std::once_flag decoded;
  mutable KernelInfo info;
  mutable std::optional<Program> program;
  mutable std::string error;  // why there is no program
  mutable std::atomic<uint32_t> exposed_launches{0};
};

namespace {

// Rounds to nearest and keeps subnormals, whatever the thread inherited.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

class PtxModule final : public Module {
 public:
  explicit PtxModule(std::string ptx) : text_(std::move(ptx)), source_(read_source(text_)) {
    for (const Function& function : source_.functions) {
      if (function.is_kernel && function.is_defined) kernels_.try_emplace(function.name, function);
    }
  }

  const Kernel* find(std::string_view name) const override {
    const auto found = kernels_.find(name);
    return found != kernels_.end() ? &found->second : nullptr;
  }

  const KernelInfo& info(const Kernel& kernel) const override { return decoded(kernel).info; }
  std::span<const Variable> variables() const override { return source_.variables; }

  std::vector<std::string> kernel_names() const override {
    std::vector<std::string> names;
    names.reserve(kernels_.size());
    for (const auto& [name, kernel] : kernels_) names.emplace_back(name);
    return names;
  }

  std::vector<std::string> ordering_sites(const Kernel& kernel) const override {
    if (!decoded(kernel).program) throw Unreadable(kernel.error);
    std::vector<std::string> sites;
    for (size_t i = 0; i < kernel.program->ordering_sites.size(); ++i) sites.push_back(describe(*kernel.program, i));
    return sites;
  }

  std::optional<Fault> run(const Kernel& kernel, const Launch& launch) const override {
    if (!decoded(kernel).program) return Fault{Fault::kIllegalInstruction, kernel.error};
    if (const char* const mistake = mistake_in(launch, kernel.info)) {
      return Fault{Fault::kIllegalInstruction, "kernel " + std::string(kernel.function.name) + ": " + mistake};
    }
    const DefaultFloatEnvironment environment;
    try {
      Grid(*kernel.program, launch, settings_, kernel.exposed_launches).run();
    } catch (const Fault& fault) {
      return fault;
    }
    return {};
  }

 private:
  static const char* mistake_in(const Launch& launch, const KernelInfo& info) {
    const double threads = 1.0 * launch.block.x * launch.block.y * launch.block.z;
    const double blocks = 1.0 * launch.grid.x * launch.grid.y * launch.grid.z;
    if (threads == 0 || threads > info.most_threads) return "the block has no threads, or too many.";
    if (blocks == 0 || blocks >= 0x1p63) return "the grid has no blocks, or too many.";
    if (launch.parameters.size() < info.parameter_bytes) return "the launch has too few bytes of parameters.";
    return nullptr;
  }

  std::string describe(const Program& program, size_t number) const {
    std::call_once(origins_read_, [&] { origins_.emplace(text_); });
    const OrderingSite& site = program.ordering_sites[number];
    return std::string(site.weakening) + ": " + quoted(tidy(site.text)) + " in " + std::string(site.function) +
           " (PTX line " + std::to_string(source_.line_of(site.text)) + ")" + origins_->of(site.text);
  }

  const Kernel& decoded(const Kernel& kernel) const {
    std::call_once(kernel.decoded, [&] { decode(kernel); });
    return kernel;
  }

  void decode(const Kernel& kernel) const {
    const DefaultFloatEnvironment environment;
    const std::string name(kernel.function.name);
    KernelInfo& info = kernel.info;
    info.parameters = lay_out_parameters(kernel.function);
    if (!info.parameters.empty()) info.parameter_bytes = info.parameters.back().offset + info.parameters.back().bytes;
    info.most_threads = kernel.function.most_threads;
    std::span<const size_t> weakened;
    if (name.find(settings_.weakened_kernels) != std::string::npos) weakened = settings_.weakened_sites;
    try {
      Program program = decode_kernel(source_, kernel.function, weakened);
      const size_t sites = program.ordering_sites.size();
      if (!weakened.empty() && std::ranges::max(weakened) >= sites) {
        throw Unreadable("GPUSIM_WEAKEN names a site beyond its " + std::to_string(sites));
      }
      for (size_t i = 0; i < sites; ++i) {
        if (!settings_.lists_sites && std::ranges::count(weakened, i) == 0) continue;
        std::fprintf(stderr, "gpusim: %s %s:%zu %s\n", settings_.lists_sites ? "site" : "weakened", name.c_str(), i,
                     describe(program, i).c_str());
      }
      info.shared_bytes = program.static_shared_bytes;
      kernel.program = std::move(program);
    } catch (const Unreadable& error) {
      kernel.error = "kernel " + name + ": " + error.what();
    }
  }

  const Settings settings_ = Settings::from_environment();
  const std::string text_;
  const Source source_;
  std::map<std::string_view, Kernel> kernels_;
  mutable std::once_flag origins_read_;
  mutable std::optional<Origins> origins_;
};

}  // namespace

std::unique_ptr<Module> Module::load(std::string ptx) {
  const DefaultFloatEnvironment environment;
  return std::make_unique<PtxModule>(std::move(ptx));
}

}  // namespace gpusim
