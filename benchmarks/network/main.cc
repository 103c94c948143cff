// A float32 all-reduce between two hosts: Sennit, the MPI that runs this, Gloo, and a plain two-way TCP stream of as
// many bytes, interleaved. compare.sh sets up the hosts.
//
//   race FIRST_BYTES LAST_BYTES CONTENDER...     with sennit, mpi, gloo or stream
#include <arpa/inet.h>
#include <gloo/allreduce.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>
#include <mpi.h>
#include <poll.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>

#include "sennit/sennit.h"

namespace {

using AllReduce = std::function<void(float* input, float* output, size_t count)>;
int rank = 0;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "race: %s %s\n", what, sennit_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

AllReduce with_sennit(sennit_comm& comm) {
  require(sennit_comm_init_env(&comm, nullptr) == SENNIT_SUCCESS, "init failed.");
  return [&comm](float* input, float* output, size_t count) {
    require(
        sennit_all_reduce(input, output, count, SENNIT_FLOAT32, SENNIT_SUM, comm, SENNIT_BLOCKING) == SENNIT_SUCCESS,
        "a call failed.");
  };
}

AllReduce with_gloo() {
  gloo::transport::tcp::attr where;
  where.iface = "eth0";
  auto device = gloo::transport::tcp::CreateDevice(where);
  gloo::rendezvous::FileStore store(std::getenv("RACE_FOLDER"));
  const auto context = std::make_shared<gloo::rendezvous::Context>(rank, 2);
  context->connectFullMesh(store, device);
  return [context](float* input, float* output, size_t count) {
    gloo::AllreduceOptions options(context);
    options.setInput(input, count);
    options.setOutput(output, count);
    options.setReduceFunction(static_cast<void (*)(void*, const void*, const void*, size_t)>(gloo::sum<float>));
    gloo::allreduce(options);
  };
}

AllReduce with_stream() {
  sockaddr_in first{AF_INET, htons(7000), {inet_addr("10.0.0.1")}, {}};
  const auto* address = reinterpret_cast<sockaddr*>(&first);
  int stream = socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  setsockopt(stream, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  require(rank == 1 || (bind(stream, address, sizeof first) == 0 && listen(stream, 1) == 0), "no port.");
  MPI_Barrier(MPI_COMM_WORLD);
  require(rank == 0 ? (stream = accept(stream, nullptr, nullptr)) >= 0 : connect(stream, address, sizeof first) == 0,
          "no stream.");
  return [stream](float* input, float* output, size_t count) {
    const size_t bytes = count * sizeof(float);
    for (size_t sent = 0, received = 0; sent < bytes || received < bytes;) {
      pollfd entry{stream, static_cast<short>((sent < bytes ? POLLOUT : 0) | (received < bytes ? POLLIN : 0)), 0};
      poll(&entry, 1, -1);
      if ((entry.revents & POLLOUT) != 0)
        sent += std::max(0L, send(stream, reinterpret_cast<char*>(input) + sent, bytes - sent, MSG_DONTWAIT));
      if ((entry.revents & POLLIN) != 0)
        received +=
            std::max(0L, recv(stream, reinterpret_cast<char*>(output) + received, bytes - received, MSG_DONTWAIT));
    }
  };
}

// Of the slower rank, for one call.
double time_calls(const AllReduce& all_reduce, std::vector<float>& input, std::vector<float>& output, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int call = 0; call < calls; ++call) all_reduce(input.data(), output.data(), input.size());
  double seconds = (MPI_Wtime() - start) / calls;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// Each contender's median.
std::vector<double> race(const std::vector<std::string>& names, const std::vector<AllReduce>& contenders,
                         size_t bytes) {
  std::vector<float> input(bytes / sizeof(float), static_cast<float>(rank + 1)), output(input.size());
  std::vector<int> calls;
  for (size_t i = 0; i < names.size(); ++i) {
    std::ranges::fill(output, 0);
    time_calls(contenders[i], input, output, 1);
    require(std::ranges::count(output, names[i] == "stream" ? 2 - rank : 3) == std::ssize(output), "a wrong result.");
    calls.push_back(std::clamp(static_cast<int>(0.01 / time_calls(contenders[i], input, output, 1)),
                               bytes <= 4 << 20 ? 10 : 1, 1000));
  }
  const size_t rounds = calls[0] == 1 && names.back() == "stream" ? 5 : 11;
  std::vector<std::vector<double>> times(names.size());
  for (size_t turn = 0; turn < rounds * names.size(); ++turn) {
    const size_t i = turn % names.size();
    times[i].push_back(time_calls(contenders[i], input, output, calls[i]));
  }
  std::vector<double> medians;
  for (std::vector<double>& own : times) {
    std::ranges::sort(own);
    medians.push_back(own[rounds / 2]);
  }
  return medians;
}

}  // namespace

int main(int count, char** arguments) try {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  require(count > 4, "give two sizes and two contenders.");
  const std::vector<std::string> names(arguments + 3, arguments + count);
  const AllReduce with_mpi = [](float* input, float* output, size_t elements) {
    MPI_Allreduce(input, output, static_cast<int>(elements), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  };
  sennit_comm comm = nullptr;
  std::vector<AllReduce> contenders;
  contenders.reserve(names.size());
  for (const std::string& name : names) {
    contenders.push_back(name == "sennit" ? with_sennit(comm)
                         : name == "mpi"  ? with_mpi
                         : name == "gloo" ? with_gloo()
                                          : with_stream());
  }
  double logs = 0, least = INFINITY, sizes = 0;
  for (size_t bytes = std::stoul(arguments[1]); bytes <= std::stoul(arguments[2]); bytes *= 2, ++sizes) {
    const std::vector<double> medians = race(names, contenders, bytes);
    const double ratio = *std::min_element(medians.begin() + 1, medians.end()) / medians[0];
    logs += std::log(ratio);
    least = std::min(least, ratio);
    if (rank != 0) continue;
    std::printf("%9zu B", bytes);
    for (size_t i = 0; i < names.size(); ++i) std::printf("  %s %9.1f us", names[i].c_str(), medians[i] * 1e6);
    std::printf("  %.2f times\n", ratio);
  }
  sennit_comm_info info{};
  info.struct_size = sizeof info;
  require(sennit_comm_get_info(comm, &info) == SENNIT_SUCCESS, "sennit must be a contender.");
  if (rank == 0)
    std::printf("over %s: geometric mean %.2f times the fastest other, least %.2f\n", info.transport,
                std::exp(logs / sizes), least);
  sennit_comm_destroy(comm);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
} catch (const std::exception& error) {
  require(false, error.what());
}
