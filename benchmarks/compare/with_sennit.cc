// Sennit's all-reduce through the C API, for what MPI cannot ask of it: narrow floats, and registered windows.
#include <map>
#include <stdexcept>

#include "contender.h"
#include "sennit/sennit.h"

namespace compare {
namespace {

void require(sennit_status status) {
  if (status != SENNIT_SUCCESS) throw std::runtime_error(sennit_last_error());
}

class Plain : public Contender {
 public:
  Plain() { require(sennit_comm_init_env(&comm_, nullptr)); }
  ~Plain() override { sennit_comm_destroy(comm_); }

  bool prepare(const Call& call) override { return call.collective == Collective::kAllReduce; }

  void run(const Call& call, int /*root*/) override {
    static constexpr sennit_datatype kTypes[] = {SENNIT_FLOAT32, SENNIT_BFLOAT16, SENNIT_FLOAT16};
    require(sennit_all_reduce(call.in_place ? call.output : call.input, call.output, call.count,
                              kTypes[static_cast<int>(call.type)], SENNIT_SUM, comm_, SENNIT_BLOCKING));
  }

  std::string version() const override { return std::to_string(sennit_version()); }

 protected:
  sennit_comm comm() const { return comm_; }

 private:
  sennit_comm comm_ = nullptr;
};

class Registered : public Plain {
 public:
  std::byte* allocate(size_t bytes) override {
    void* buffer = nullptr;
    require(sennit_mem_alloc(&buffer, bytes));
    require(sennit_window_register(comm(), buffer, bytes, &windows_[buffer]));
    return static_cast<std::byte*>(buffer);
  }

  void release(std::byte* buffer) override {
    sennit_window_deregister(comm(), windows_.extract(buffer).mapped());
    sennit_mem_free(buffer);
  }

 private:
  std::map<void*, sennit_window> windows_;
};

}  // namespace

std::unique_ptr<Contender> make_contender(const std::string& name, const Job& /*job*/) {
  if (name == "windows") return std::make_unique<Registered>();
  return std::make_unique<Plain>();
}

}  // namespace compare
