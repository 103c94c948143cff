// What the timing loop asks of a library. Every contender is an MPI program, so that all are launched, bound to cores
// and started together in one way.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>

namespace compare {

enum class Collective { kAllReduce, kAllGather, kReduceScatter, kBroadcast, kReduce, kAllToAll };
enum class Type { kFloat32, kBfloat16, kFloat16 };

struct Call {
  Collective collective;
  Type type;
  size_t count;  // of the larger buffer
  size_t share;  // of one rank's block in it
  // In place, the larger buffer is `output`. A broadcast always is.
  bool in_place;
  std::byte* input;
  std::byte* output;
};

class Contender {
 public:
  virtual ~Contender() = default;
  // All ranks call these together. The first is not timed, and says whether the library has such a call.
  virtual bool prepare(const Call& /*call*/) { return true; }
  virtual void run(const Call& call, int root) = 0;
  virtual std::byte* allocate(size_t bytes) { return static_cast<std::byte*>(std::malloc(bytes)); }
  virtual void release(std::byte* buffer) { std::free(buffer); }

  virtual int calls_in_a_row() const { return 200; }
  virtual bool has_result(const Call& /*call*/) const { return true; }
  virtual std::string version() const = 0;
};

struct Job {
  int rank;
  int ranks;
  std::string folder;  // shared by the ranks
};

// Each program defines this. Failures throw.
std::unique_ptr<Contender> make_contender(const std::string& name, const Job& job);

}  // namespace compare
