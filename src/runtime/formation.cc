#include "runtime/formation.h"

#include <unistd.h>

#include <algorithm>

#include "base/log.h"
#include "base/settings.h"
#include "base/wait.h"
#include "runtime/hello.h"
#include "runtime/net/network.h"
#include "runtime/ring_order.h"
#include "runtime/sentry.h"
#include "runtime/table_agreement.h"
#include "runtime/tracer.h"
#include "topology/host.h"
#include "transport/cuda/card.h"

namespace sennit {
namespace {

// Only across machines.
struct Introduction {
  net::Contact contact;
  char host[64] = {};
  Ticket segment;  // of a machine's first rank
  Outcome outcome;
};

struct Ready {
  int32_t read_error = 0;  // an errno
  Outcome outcome;
};

template <class Enum>
int32_t choice_of(std::optional<Enum> forced) {
  return forced ? static_cast<int32_t>(*forced) + 1 : 0;
}

bool all_can_read(const std::vector<Ready>& readies, const Options& options, int rank) {
  const auto refused = std::find_if(readies.begin(), readies.end(), [](auto& ready) { return ready.read_error != 0; });
  if (refused == readies.end()) return true;
  const bool wanted = options.protocol == Protocol::kDirect && rank == 0;
  log(wanted ? LogLevel::kWarn : LogLevel::kInfo,
      "rank {} {} Falling back to staged copies outside windows. To allow the call, set kernel.yama.ptrace_scope=0 or "
      "grant CAP_SYS_PTRACE.",
      refused - readies.begin(), describe_system_error("use process_vm_readv", refused->read_error));
  return false;
}

// A link to another machine has 16 slots. Long messages cost less, but a rank of a large job has up to 30 such links.
size_t slot_bytes_across(const RankGraph& graph) {
  if (graph.most_in_a_machine() > 1) return shm::Segment::Layout::slot_bytes_for(graph.most_in_a_machine());
  return graph.size() <= 4 ? 256 << 10 : graph.size() <= 8 ? 128 << 10 : 64 << 10;
}

class Formation {
 public:
  // `parent` may be null.
  Formation(int rank, int size, const Communicator* parent, std::string secret)
      : rank_(rank),
        size_(size),
        parent_(parent),
        secret_(std::move(secret)),
        ring_offset_(Board::bytes_for(size) + gpu::cards_bytes(size)),
        layout_(size, ring_offset_ + RingOrder::bytes_for(size), shm::Segment::Layout::slot_bytes_for(size)) {
    parts_.rank = hello_.rank = rank;
    hello_.size = size;
  }

  // stand_by_while_children_form() makes the same exchanges.
  Communicator* run(const std::function<Options()>& read_options, const AllGather& all_gather) {
    hello_.outcome = Outcome::of([&] { prepare(read_options); });
    hellos_ = exchange(hello_, size_, all_gather);
    // After a failure that all ranks have seen, they skip the work, and still make the exchanges.
    Outcome agreed = Outcome::of([&] {
      require_success(hellos_, rank_);
      require_agreement(hellos_);
      find_machines();
    });
    const auto step = [&]<class Record>(Record mine, const auto& work) {
      if (agreed.status == SENNIT_SUCCESS) mine.outcome = Outcome::of([&] { work(mine); });
      std::vector<Record> all = exchange(mine, size_, all_gather);
      if (agreed.status == SENNIT_SUCCESS) agreed = Outcome::of([&] { require_success(all, rank_); });
      return all;
    };
    const bool is_long = parent_ != nullptr ? parent_->network != nullptr : spans_machines();
    if (is_long) introductions_ = step(Introduction{}, [&](Introduction& mine) { introduce(mine); });
    const std::vector<Ready> readies = step(Ready{}, [&](Ready& mine) { mine.read_error = attach(); });
    if (is_long) {
      step(Done{}, [&](Done&) {
        if (spans_machines()) parts_.network->join_tree();
      });
    }
    if (agreed.status != SENNIT_SUCCESS) throw Error(agreed.status, agreed.text);

    Selection::Inputs& inputs = parts_.agreed;
    inputs.can_read_processes = inputs.can_read_processes && all_can_read(readies, parts_.options, rank_);
    if (!spans_machines()) {
      inputs.tuning = settle_tuning(parts_.options, hellos_[0].table, tuning::Memory::kHost, rank_, size_);
      parts_.options.gpu_tuning = settle_tuning(parts_.options, hellos_[0].table, tuning::Memory::kCuda, rank_, size_);
      parts_.graph.emplace(ring_order().read());
    }
    log(LogLevel::kInfo, "rank {} of {} is ready: {}, {} arithmetic, {} KiB slots{}.", rank_, size_,
        spans_machines()
            ? fmt::format("{} machines, shared memory with {}", graph().machines.size(), name_ranks(mates_))
            : "shared memory",
        parts_.options.kernels->instruction_set, layout_.slot_bytes >> 10,
        parts_.ranks_per_cpu > 1 ? ", more ranks than CPUs" : "");
    if (parts_.ranks_per_cpu > 1 && parent_ == nullptr) spread_out(rank_);
    parts_.identity = hellos_[0].segment;
    return Communicator::create(std::move(parts_));
  }

 private:
  RingOrder ring_order() const { return {parts_.segment->front() + ring_offset_, size_}; }
  const RankGraph& graph() const { return parts_.graph.value(); }
  bool spans_machines() const { return parts_.graph && !graph().machines.empty(); }

  // A child does not look only to warn, as its parent has, since every rank may be the first of some child.
  bool judges_table(const tuning::Table* table) const {
    if (rank_ != 0 || table == nullptr) return false;
    return parent_ == nullptr || table->find(tuning::Memory::kHost, size_) || table->find(tuning::Memory::kCuda, size_);
  }

  void prepare(const std::function<Options()>& read_options) {
    Options options = read_options();
    hello_.pid = getpid();
    hello_.algorithm = choice_of(options.algorithm);
    hello_.protocol = choice_of(options.protocol);
    hello_.round_once = options.round_once ? 1 : 0;
    hello_.reproducible = options.reproducible ? 1 : 0;
    hello_.may_read_processes = options.may_read_processes;
    hello_.cuda_memory_mib = options.cuda_memory_mib;
    hello_.machine = parent_ == nullptr            ? machine_id()
                     : parent_->network == nullptr ? 0
                                                   : parent_->planner.graph().machine_of(parent_->rank);
    hello_.kernel = kernel_id();
    hello_.process = process_token();
    hello_.process_token_address = reinterpret_cast<uint64_t>(&process_token());
    hello_.host = HostShare::detect();
    hello_.table = TableNote::of(options, judges_table(options.table.get()));
    parts_.sentry = Sentry::shared();
    parts_.tracer = Tracer::shared(options.trace_dir);
    parts_.options = std::move(options);
    if (rank_ == 0) hello_.segment = create_segment(size_);
  }

  Ticket create_segment(int users) {
    offer_.reset();
    file_ = create_shared_memory("sennit", layout_.total_bytes);
    return users == 1 ? Ticket::random() : offer_.emplace(file_).ticket();
  }

  void find_machines() {
    std::vector<uint64_t> machines;
    for (const Hello& hello : hellos_) {
      machines.push_back(hello.machine);
      if (hello.machine == hello_.machine) mates_.push_back(hello.rank);
    }
    parts_.graph = RankGraph::across(machines);
    if (spans_machines()) layout_ = {static_cast<int>(mates_.size()), layout_.front_bytes, slot_bytes_across(graph())};
  }

  void introduce(Introduction& mine) {
    if (!spans_machines()) return;
    transports_ = net::chosen_transports();
    station_ = net::Station::shared();
    mine.contact = station_->contact();
    store_text(mine.host, host_name());
    if (rank_ == mates_[0]) mine.segment = create_segment(static_cast<int>(mates_.size()));
  }

  void open_network() {
    // Pinned memory for the proxy comes to twice this.
    constexpr uint32_t kMostGpuMibAcrossMachines = 16;
    Options& options = parts_.options;
    options.cuda_memory_mib = kMostGpuMibAcrossMachines;
    std::vector<net::Contact> contacts;
    for (const Hello& hello : hellos_) {
      options.cuda_memory_mib = std::min(options.cuda_memory_mib, hello.cuda_memory_mib);
      const Introduction& theirs = introductions_[hello.rank];
      contacts.push_back(theirs.contact);
      if (hello.machine != hello_.machine) parts_.board->place_elsewhere(hello.rank, hello.pid, text_in(theirs.host));
    }
    // Rank 0's first ticket is fresh, and is a secret too where the all-gather is private.
    const Ticket& fresh = hellos_[0].segment;
    const auto credentials = net::Credentials::derive(net::bytes_of(fresh.name), secret_ + net::bytes_of(fresh.secret));
    parts_.network = std::make_unique<net::Network>(
        net::Network::Setup{rank_, graph().place_in_machine(rank_), credentials, std::move(contacts),
                            std::move(station_), std::move(transports_), layout_.slot_bytes, options.timeout_seconds},
        *parts_.board);
    if (rank_ == 0 && options.table != nullptr) {
      log(LogLevel::kInfo, "{} is for one machine, so the cost model decides.", options.table_name);
    }
  }

  // Returns the result of probing process_vm_readv.
  int attach() {
    const Options& options = parts_.options;
    const Ticket& ticket = spans_machines() ? introductions_[mates_[0]].segment : hellos_[0].segment;
    parts_.segment = shm::Segment::attach(ticket.name, layout_, [&]() -> const Descriptor& {
      if (!file_) {
        file_ = redeem(ticket, mates_[0], now_seconds() + options.timeout_seconds,
                       parent_ != nullptr ? &parent_->board : nullptr);
      }
      return file_;
    });
    parts_.board = std::make_unique<Board>(parts_.segment->front(), rank_, size_);
    std::vector<HostShare> hosts;  // that share CPUs with this rank
    bool may_read = true;
    for (const Hello& hello : hellos_) {
      if (hello.machine == hello_.machine) {
        parts_.neighbours.emplace_back(hello.rank, hello.pid, hello.process == hello_.process,
                                       parts_.board->entry(hello.rank).asleep, parts_.segment->front());
      }
      if (hello.machine == hello_.machine || hello.kernel == hello_.kernel) hosts.push_back(hello.host);
      may_read &= hello.may_read_processes;
    }
    if (spans_machines()) {
      open_network();
    } else if (rank_ == 0) {
      ring_order().publish(hosts);
    }
    parts_.ranks_per_cpu = ranks_per_cpu(hosts);
    parts_.agreed = {.ranks = size_,
                     .ranks_per_cpu = spans_machines() ? 1 : parts_.ranks_per_cpu,
                     .can_read_processes = may_read,
                     .slot_bytes = layout_.slot_bytes,
                     .cache_bytes = hellos_[0].host.cache_bytes,
                     .algorithm = options.algorithm,
                     .protocol = options.protocol,
                     .round_once = options.round_once,
                     .reproducible = options.reproducible,
                     .skips_fast_path = options.check_pointers || parts_.tracer != nullptr,
                     .network = spans_machines() ? std::optional(NetworkModel::of(graph())) : std::nullopt};
    return may_read ? probe_reading(hellos_, hello_.machine) : 0;
  }

  const int rank_;
  const int size_;
  const Communicator* const parent_;
  const std::string secret_;
  const size_t ring_offset_;  // in the segment
  shm::Segment::Layout layout_;
  Descriptor file_;
  std::optional<Offer> offer_;
  Hello hello_;
  std::vector<Hello> hellos_;
  std::vector<int> mates_;  // the ranks of this machine
  std::vector<Introduction> introductions_;
  std::vector<const net::Transport*> transports_;
  std::shared_ptr<net::Station> station_;
  Communicator::Parts parts_{};
};

}  // namespace

void check_rank_and_size(int rank, int size) {
  if (size < 1) fail(SENNIT_ERROR_INVALID_ARGUMENT, "the size is {}. A communicator has at least one rank.", size);
  if (rank < 0 || rank >= size) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "rank {} is out of range. With size {}, ranks run from 0 to {}.", rank, size,
         size - 1);
  }
  if (size > shm::kMaxRanks) {
    fail(SENNIT_ERROR_UNSUPPORTED, "the size is {}, and a communicator holds at most {} ranks. Use fewer.", size,
         shm::kMaxRanks);
  }
}

Communicator* form_communicator(int rank, int size, const std::function<Options()>& read_options,
                                const AllGather& all_gather, const std::string& secret) {
  return Formation(rank, size, nullptr, secret).run(read_options, all_gather);
}

Communicator* form_child(int rank, int size, const Communicator& parent, const Options& options,
                         const AllGather& all_gather) {
  return Formation(rank, size, &parent, secret_of(parent)).run([&] { return options; }, all_gather);
}

void stand_by_while_children_form(const Communicator& parent, const AllGather& all_gather) {
  exchange(Hello{}, parent.size, all_gather);
  if (parent.network != nullptr) exchange(Introduction{}, parent.size, all_gather);
  exchange(Ready{}, parent.size, all_gather);
  if (parent.network != nullptr) exchange(Done{}, parent.size, all_gather);
}

std::string secret_of(const Communicator& comm) {
  return comm.network != nullptr ? net::bytes_of(comm.network->credentials().key) : "";
}

}  // namespace sennit
