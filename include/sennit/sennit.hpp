// Sennit for C++20: owners for the handles of sennit.h, and calls that take their type and count from their buffers.
// sennit.h states the contracts. For whatever is not wrapped, pass get() to the C call, and its status to check().
#ifndef SENNIT_SENNIT_HPP
#define SENNIT_SENNIT_HPP

#include <sennit/sennit.h>

#include <bit>
#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

struct CUstream_st;  // what a cudaStream_t points to

namespace sennit {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(sennit_status status, const std::string& text) : std::runtime_error(text), status_(status) {}
  sennit_status status() const noexcept { return status_; }

 private:
  sennit_status status_;
};

inline void check(sennit_status status) {
  if (status != SENNIT_SUCCESS) throw Error(status, sennit_last_error());
}

namespace detail {

template <class T>
constexpr sennit_datatype built_in_datatype() {
  if constexpr (std::same_as<T, float>) {
    return SENNIT_FLOAT32;
  } else if constexpr (std::same_as<T, double>) {
    return SENNIT_FLOAT64;
  } else if constexpr (std::same_as<T, std::byte>) {
    return SENNIT_UINT8;
  } else {
    static_assert(std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8,
                  "Sennit has no such element type: specialise sennit::datatype_of, or pass std::as_bytes");
    constexpr sennit_datatype kSigned[] = {SENNIT_INT8, SENNIT_INT16, SENNIT_INT32, SENNIT_INT64};
    constexpr sennit_datatype kUnsigned[] = {SENNIT_UINT8, SENNIT_UINT16, SENNIT_UINT32, SENNIT_UINT64};
    return (std::is_signed_v<T> ? kSigned : kUnsigned)[std::countr_zero(sizeof(T))];
  }
}

}  // namespace detail

// Specialise it for your own 16- and 8-bit floats.
template <class T>
inline constexpr sennit_datatype datatype_of = detail::built_in_datatype<T>();

namespace detail {

template <class Range>
using Element = typename decltype(std::span(std::declval<Range&>()))::value_type;

template <class In, class Out = In>
constexpr sennit_datatype type() {
  static_assert(std::same_as<Element<In>, Element<Out>>, "the input and the output must have one element type");
  return datatype_of<Element<In>>;
}

inline void require_size(const char* buffer, size_t size, size_t needed) {
  if (size == needed) return;
  throw Error(SENNIT_ERROR_INVALID_ARGUMENT,
              std::string(buffer) + " has " + std::to_string(size) + " elements, but needs " + std::to_string(needed));
}

inline thread_local int open_groups = 0;

// In a group the C API fills a new handle only at the end, when its owner may have moved.
inline void require_no_group() {
  if (open_groups == 0) return;
  throw Error(SENNIT_ERROR_INVALID_USAGE, "create communicators and windows outside a sennit::Group");
}

}  // namespace detail

// The calls made during its life start together at end(). The destructor also ends it, but reports no failure.
class Group {
 public:
  [[nodiscard]] Group() {
    check(sennit_group_start());
    ++detail::open_groups;
  }
  ~Group() { close(); }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  void end() { check(close()); }

 private:
  sennit_status close() noexcept {
    if (!std::exchange(open_, false)) return SENNIT_SUCCESS;
    --detail::open_groups;
    return sennit_group_end();
  }

  bool open_ = true;
};

// Pass it as a call's last argument. The destructor finishes the queued work, but reports no failure.
class HostStream {
 public:
  HostStream() {
    sennit_host_stream stream = nullptr;
    check(sennit_host_stream_create(&stream));
    stream_.reset(stream);
  }

  sennit_host_stream get() const noexcept { return stream_.get(); }
  operator sennit_stream() const noexcept { return sennit_on_host_stream(get()); }
  void synchronize() { check(sennit_host_stream_synchronize(get())); }

 private:
  struct Destroy {
    void operator()(sennit_host_stream stream) const noexcept { sennit_host_stream_destroy(stream); }
  };
  std::unique_ptr<sennit_host_stream_s, Destroy> stream_;
};

// A cudaStream_t as a call's last argument. After synchronising it, ask Communicator::check_status().
inline sennit_stream on(CUstream_st* stream) noexcept { return sennit_cuda_stream(stream); }

// A buffer is anything that makes a std::span: a vector, an array, a span (also of GPU memory), a Window. Sizes must
// fit exactly, except those of buffers that this rank does not use.
class Communicator {
 public:
  // Takes ownership.
  explicit Communicator(sennit_comm comm = nullptr) : comm_(comm, sennit_comm_destroy) {}
  Communicator(Communicator&&) noexcept = default;
  Communicator& operator=(Communicator&&) noexcept = default;

  static Communicator from_env(const sennit_config* config = nullptr) {
    return create([&](sennit_comm* comm) { return sennit_comm_init_env(comm, config); });
  }
  static Communicator from_id(int size, const sennit_unique_id& id, int rank, const sennit_config* config = nullptr) {
    return create([&](sennit_comm* comm) { return sennit_comm_init_rank(comm, size, id, rank, config); });
  }
  // For SENNIT_NO_COLOR, the result's get() is null.
  Communicator split(int color, int key, const sennit_config* config = nullptr) {
    return create([&](sennit_comm* child) { return sennit_comm_split(get(), color, key, child, config); });
  }
  // Of the ranks that are left. It also works after a failure.
  Communicator shrink(std::span<const int> excluded = {}, const sennit_config* config = nullptr) {
    const auto count = static_cast<int>(excluded.size());
    return create([&](sennit_comm* child) { return sennit_comm_shrink(get(), excluded.data(), count, child, config); });
  }
  Communicator grow(int size, const sennit_unique_id* id, const sennit_config* config = nullptr) {
    return create([&](sennit_comm* child) { return sennit_comm_grow(get(), size, id, child, config); });
  }

  sennit_comm get() const noexcept { return comm_.get(); }
  int rank() const { return query(sennit_comm_rank); }
  int size() const { return query(sennit_comm_size); }
  void attach_cuda(int device) { check(sennit_comm_attach_cuda(get(), device)); }
  // Throws the communicator's failure, if it has one.
  void check_status() const { check(sennit_comm_status(get())); }
  std::vector<int> culprits() const {
    std::vector<int> ranks(size());
    int count = 0;
    check(sennit_comm_get_culprits(get(), ranks.data(), size(), &count));
    ranks.resize(count);
    return ranks;
  }
  void set_tag(uint64_t tag) { check(sennit_comm_set_tag(get(), tag)); }

  template <class In, class Out>
  void all_reduce(const In& input, Out&& output, sennit_op op, sennit_stream stream = SENNIT_BLOCKING) {
    const size_t count = std::size(input);
    detail::require_size("all_reduce: the output", std::size(output), count);
    check(sennit_all_reduce(std::data(input), std::data(output), count, detail::type<In, Out>(), op, get(), stream));
  }
  template <class In, class Out>
  void reduce(const In& input, Out&& output, sennit_op op, int root, sennit_stream stream = SENNIT_BLOCKING) {
    const size_t count = std::size(input);
    if (rank() == root) detail::require_size("reduce: the output", std::size(output), count);
    check(sennit_reduce(std::data(input), std::data(output), count, detail::type<In, Out>(), op, root, get(), stream));
  }
  template <class Data>
  void broadcast(Data&& data, int root, sennit_stream stream = SENNIT_BLOCKING) {
    check(
        sennit_broadcast(std::data(data), std::data(data), std::size(data), detail::type<Data>(), root, get(), stream));
  }
  template <class In, class Out>
  void all_gather(const In& input, Out&& output, sennit_stream stream = SENNIT_BLOCKING) {
    const size_t count = std::size(input);
    detail::require_size("all_gather: the output", std::size(output), count * size());
    check(sennit_all_gather(std::data(input), std::data(output), count, detail::type<In, Out>(), get(), stream));
  }
  template <class In, class Out>
  void reduce_scatter(const In& input, Out&& output, sennit_op op, sennit_stream stream = SENNIT_BLOCKING) {
    const size_t count = std::size(output);
    detail::require_size("reduce_scatter: the input", std::size(input), count * size());
    check(
        sennit_reduce_scatter(std::data(input), std::data(output), count, detail::type<In, Out>(), op, get(), stream));
  }
  template <class In, class Out>
  void all_to_all(const In& input, Out&& output, sennit_stream stream = SENNIT_BLOCKING) {
    const size_t count = (std::size(input) + size() - 1) / size();
    detail::require_size("all_to_all: the input", std::size(input), count * size());
    detail::require_size("all_to_all: the output", std::size(output), count * size());
    check(sennit_all_to_all(std::data(input), std::data(output), count, detail::type<In, Out>(), get(), stream));
  }
  template <class In, class Out>
  void gather(const In& input, Out&& output, int root, sennit_stream stream = SENNIT_BLOCKING) {
    const size_t count = std::size(input);
    if (rank() == root) detail::require_size("gather: the output", std::size(output), count * size());
    check(sennit_gather(std::data(input), std::data(output), count, detail::type<In, Out>(), root, get(), stream));
  }
  template <class In, class Out>
  void scatter(const In& input, Out&& output, int root, sennit_stream stream = SENNIT_BLOCKING) {
    const size_t count = std::size(output);
    if (rank() == root) detail::require_size("scatter: the input", std::size(input), count * size());
    check(sennit_scatter(std::data(input), std::data(output), count, detail::type<In, Out>(), root, get(), stream));
  }
  void barrier(sennit_stream stream = SENNIT_BLOCKING) { check(sennit_barrier(get(), stream)); }

  template <class In>
  void send(const In& input, int peer, sennit_stream stream = SENNIT_BLOCKING) {
    check(sennit_send(std::data(input), std::size(input), detail::type<In>(), peer, get(), stream));
  }
  template <class Out>
  void recv(Out&& output, int peer, sennit_stream stream = SENNIT_BLOCKING) {
    check(sennit_recv(std::data(output), std::size(output), detail::type<Out>(), peer, get(), stream));
  }

 private:
  template <class T>
  friend class Window;
  friend class PremulSum;

  template <class Init>
  static Communicator create(Init init) {
    detail::require_no_group();
    sennit_comm comm = nullptr;
    check(init(&comm));
    return Communicator(comm);
  }
  int query(sennit_status (*ask)(sennit_comm, int*)) const {
    int answer = 0;
    check(ask(get(), &answer));
    return answer;
  }

  std::shared_ptr<sennit_comm_s> comm_;  // shared with its windows and operations
};

// A sum in which this rank's input is first multiplied by a scalar. Pass it as a call's operation. It keeps its
// communicator alive, and may end as soon as its calls are issued.
class PremulSum {
 public:
  template <class T>
  static PremulSum of(Communicator& comm, T scalar) {
    return {comm, &scalar, datatype_of<T>, SENNIT_SCALAR_HOST};
  }
  // For CUDA calls, whose kernels read the scalar each time that they run.
  template <class T>
  static PremulSum on_device(Communicator& comm, const T* scalar) {
    return {comm, scalar, datatype_of<T>, SENNIT_SCALAR_DEVICE};
  }

  PremulSum(PremulSum&&) noexcept = default;
  PremulSum& operator=(PremulSum&& other) noexcept {
    std::swap(comm_, other.comm_);
    std::swap(op_, other.op_);
    return *this;
  }
  ~PremulSum() {
    if (comm_) sennit_op_destroy(op_, comm_.get());
  }

  sennit_op get() const noexcept { return op_; }
  operator sennit_op() const noexcept { return op_; }

 private:
  PremulSum(Communicator& comm, const void* scalar, sennit_datatype type, int residence) : comm_(comm.comm_) {
    check(sennit_op_create_premul_sum(&op_, scalar, type, residence, comm.get()));
  }

  std::shared_ptr<sennit_comm_s> comm_;
  sennit_op op_ = SENNIT_SUM;
};

// Zeroed elements that peers read and write without a copy. Creating one is collective. It keeps its communicator
// alive, and like any buffer must outlive the calls that use it.
template <class T>
class Window {
  static_assert(std::is_trivially_copyable_v<T>, "a window holds plain data");

 public:
  Window(Communicator& comm, size_t count) : data_(nullptr, Release{comm.comm_, nullptr, count}) {
    detail::require_no_group();
    if (count > SIZE_MAX / sizeof(T)) throw Error(SENNIT_ERROR_INVALID_ARGUMENT, "the window's size overflows");
    void* memory = nullptr;
    if (count > 0) check(sennit_mem_alloc(&memory, count * sizeof(T)));
    data_.reset(static_cast<T*>(memory));
    check(sennit_window_register(comm.get(), memory, count * sizeof(T), &data_.get_deleter().window));
  }

  T* data() const noexcept { return data_.get(); }
  size_t size() const noexcept { return data_ ? data_.get_deleter().count : 0; }
  T* begin() const noexcept { return data(); }
  T* end() const noexcept { return data() + size(); }
  T& operator[](size_t index) const noexcept { return data()[index]; }

 private:
  // An empty window has no memory to release, and goes with its communicator.
  struct Release {
    void operator()(T* memory) const noexcept {
      if (window != nullptr) sennit_window_deregister(comm.get(), window);
      sennit_mem_free(memory);
    }
    std::shared_ptr<sennit_comm_s> comm;
    sennit_window window;
    size_t count;
  };
  std::unique_ptr<T, Release> data_;
};

}  // namespace v1
}  // namespace sennit

#endif  // SENNIT_SENNIT_HPP
