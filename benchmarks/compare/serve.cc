// Times and checks one contender, a turn at a time. Between turns the ranks block on the driver's socket, so many
// contenders can be alive at once and take turns closely.
//
//   PROGRAM CONTENDER FOLDER
//
// Each rank first sends its version. It then answers "COLLECTIVE TYPE BYTES IN_PLACE" with the median seconds a call,
// or 0 if the contender has no such call.
#include <mpi.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "contender.h"

namespace compare {
namespace {

// Small whole numbers, so that sums of up to 16 ranks are exact in every type, and with a long period.
uint32_t value(int rank, size_t index, int round) {
  const auto i = static_cast<uint32_t>(index);
  return (i * 7 + (i >> 4) + (i >> 11) + (i >> 18) + rank * 5 + round) & 15;
}

size_t size_of(Type type) { return type == Type::kFloat32 ? 4 : 2; }

uint32_t bits_of(uint32_t number, Type type) {
  const auto wide = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(number)));
  if (type == Type::kFloat32) return wide;
  if (type == Type::kBfloat16 || number == 0) return wide >> 16;
  constexpr uint32_t kBiasDifference = 127 - 15;
  return (wide >> 13) - (kBiasDifference << 10);
}

class Turn {
 public:
  Turn(Contender& contender, const Job& job, Call call) : contender_(contender), job_(job), call_(call) {
    call_.input = contender_.allocate(bytes());
    call_.output = contender_.allocate(bytes());
    if (call_.input == nullptr || call_.output == nullptr) throw std::runtime_error("out of memory");
  }
  ~Turn() {
    contender_.release(call_.input);
    contender_.release(call_.output);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  // Short calls go back to back, with the root rotating so that they cannot overlap. Long ones go singly, on input that
  // has just been written, as a program would pass it.
  double median_seconds() {
    if (!contender_.prepare(call_)) return 0;
    const bool is_short = bytes() < (16 << 10);
    const int calls = is_short ? contender_.calls_in_a_row() : 1;
    const int samples = bytes() >= (8 << 20) ? 3 : bytes() >= (1 << 20) || is_short ? 9 : 41;
    constexpr int kWarmUps = 2;
    std::vector<double> seconds(kWarmUps + samples);
    for (int round = 0; round < kWarmUps + samples; ++round) seconds[round] = time(round, calls);
    if (calls > 1) time(kWarmUps + samples - 1, 1);  // calls in place feed on each other
    check(kWarmUps + samples - 1);
    PMPI_Allreduce(MPI_IN_PLACE, seconds.data(), kWarmUps + samples, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    std::sort(seconds.begin() + kWarmUps, seconds.end());
    return seconds[kWarmUps + samples / 2];
  }

 private:
  size_t bytes() const { return call_.count * size_of(call_.type); }

  double time(int round, int calls) {
    write_input(round);
    PMPI_Barrier(MPI_COMM_WORLD);
    int root = round % job_.ranks;
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) {
      contender_.run(call_, root);
      if (++root == job_.ranks) root = 0;
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    PMPI_Barrier(MPI_COMM_WORLD);
    return elapsed.count() / calls;
  }

  void write_input(int round) {
    const bool is_root = job_.rank == round % job_.ranks;
    if (call_.collective == Collective::kBroadcast && !is_root) return;
    const bool is_block = call_.collective == Collective::kAllGather;
    std::byte* input = call_.input;
    if (call_.collective == Collective::kBroadcast ||
        (call_.in_place && (call_.collective != Collective::kReduce || is_root))) {
      input = call_.output + (is_block ? job_.rank * call_.share * size_of(call_.type) : 0);
    }
    const size_t count = is_block ? call_.share : call_.count;
    if (call_.type == Type::kFloat32) return write(reinterpret_cast<uint32_t*>(input), count, Type::kFloat32, round);
    write(reinterpret_cast<uint16_t*>(input), count, call_.type, round);
  }

  template <class Bits>
  void write(Bits* input, size_t count, Type type, int round) const {
    const int rank = job_.rank;
    for (size_t i = 0; i < count; ++i) input[i] = static_cast<Bits>(bits_of(value(rank, i, round), type));
  }

  // `from` is the rank whose block holds the element, and `within` its index there.
  uint32_t expected(int from, size_t within, int round) const {
    const size_t own = job_.rank * call_.share + within;
    const size_t index = call_.collective == Collective::kReduceScatter ? own : from * call_.share + within;
    if (call_.collective == Collective::kAllGather) return value(from, within, round);
    if (call_.collective == Collective::kAllToAll) return value(from, own, round);
    if (call_.collective == Collective::kBroadcast) return value(round % job_.ranks, index, round);
    uint32_t sum = 0;
    for (int rank = 0; rank < job_.ranks; ++rank) sum += value(rank, index, round);
    return sum;
  }

  void check(int round) const {
    if (!contender_.has_result(call_)) return;
    if (call_.collective == Collective::kReduce && job_.rank != round % job_.ranks) return;
    const bool scatters = call_.collective == Collective::kReduceScatter;
    const size_t size = size_of(call_.type);
    const std::byte* element = call_.output;
    for (int from = 0; from < (scatters ? 1 : job_.ranks); ++from) {
      for (size_t i = 0; i < call_.share; ++i, element += size) {
        const uint32_t found =
            size == 4 ? *reinterpret_cast<const uint32_t*>(element) : *reinterpret_cast<const uint16_t*>(element);
        if (found != bits_of(expected(from, i, round), call_.type))
          throw std::runtime_error("a wrong result at element " + std::to_string(from * call_.share + i));
      }
    }
  }

  Contender& contender_;
  const Job& job_;
  Call call_;
};

template <class Enum>
Enum named(const std::string& name, std::initializer_list<const char*> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw std::runtime_error("\"" + name + "\" is unknown");
  return static_cast<Enum>(found - names.begin());
}

Call parse(const char* line, int ranks) {
  std::string collective, type;
  size_t bytes = 0;
  Call call{};
  std::istringstream(line) >> collective >> type >> bytes >> call.in_place;
  call.collective = named<Collective>(
      collective, {"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "all_to_all"});
  call.type = named<Type>(type, {"float32", "bfloat16", "float16"});
  call.share = (bytes / size_of(call.type) + ranks - 1) / ranks;
  call.count = call.share * ranks;
  return call;
}

void serve(Contender& contender, const Job& job) {
  sockaddr_un address{AF_UNIX, {}};
  (job.folder + "/driver").copy(address.sun_path, sizeof address.sun_path - 1);
  const int driver = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  if (connect(driver, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    throw std::runtime_error("no driver listens in " + job.folder + "; run ./dev compare");
  for (std::string answer = contender.version();;) {
    send(driver, answer.data(), answer.size(), MSG_NOSIGNAL);
    std::array<char, 128> line{};
    if (recv(driver, line.data(), line.size() - 1, 0) <= 0) return;
    answer = (std::ostringstream() << Turn(contender, job, parse(line.data(), job.ranks)).median_seconds()).str();
  }
}

}  // namespace
}  // namespace compare

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  try {
    if (count != 3) throw std::runtime_error("this program is part of ./dev compare");
    compare::Job job{0, 0, arguments[2]};
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    compare::serve(*compare::make_contender(arguments[1], job), job);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", arguments[0], error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}
