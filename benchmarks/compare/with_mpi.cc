// Whichever MPI this is built with, or Sennit preloaded under it.
#include <mpi.h>

#include <array>

#include "contender.h"

namespace compare {
namespace {

class Mpi : public Contender {
 public:
  explicit Mpi(int rank) : rank_(rank) {}

  bool prepare(const Call& call) override { return call.type == Type::kFloat32; }

  void run(const Call& call, int root) override {
    const void* input = call.in_place ? MPI_IN_PLACE : call.input;
    const int count = static_cast<int>(call.count), share = static_cast<int>(call.share);
    switch (call.collective) {
      case Collective::kAllReduce:
        MPI_Allreduce(input, call.output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        break;
      case Collective::kAllGather:
        MPI_Allgather(input, share, MPI_FLOAT, call.output, share, MPI_FLOAT, MPI_COMM_WORLD);
        break;
      case Collective::kReduceScatter:
        MPI_Reduce_scatter_block(input, call.output, share, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        break;
      case Collective::kBroadcast:
        MPI_Bcast(call.output, count, MPI_FLOAT, root, MPI_COMM_WORLD);
        break;
      case Collective::kReduce:
        MPI_Reduce(rank_ == root ? input : call.input, call.output, count, MPI_FLOAT, MPI_SUM, root, MPI_COMM_WORLD);
        break;
      case Collective::kAllToAll:
        MPI_Alltoall(input, share, MPI_FLOAT, call.output, share, MPI_FLOAT, MPI_COMM_WORLD);
        break;
    }
  }

  std::string version() const override {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    return text.data();
  }

 private:
  int rank_;
};

}  // namespace

std::unique_ptr<Contender> make_contender(const std::string& /*name*/, const Job& job) {
  return std::make_unique<Mpi>(job.rank);
}

}  // namespace compare
