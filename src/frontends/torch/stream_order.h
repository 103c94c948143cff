// Which GPU stream a call runs on, and what orders it. Free of PyTorch, so that the simulator can test it.
#pragma once

#include <optional>
#include <utility>

namespace sennit::pytorch {

// A Runtime stands for one GPU, and has
//   Stream current()            the calling thread's stream
//   Stream create_stream()      one that does not synchronise with the default stream
//   Event record(Stream)        the work queued there so far
//   void block(Stream, Event)   makes the stream's later work wait, but not the host
//   void lend(Buffers, Stream)  keeps the allocator from reusing the buffers until the stream is done with them
//   void synchronize(Stream)
template <class Runtime>
class StreamOrder {
 public:
  using Stream = typename Runtime::Stream;
  using Event = typename Runtime::Event;

  explicit StreamOrder(Runtime runtime) : runtime_(std::move(runtime)) {}

  // Runs `issue(stream)` after the work on the caller's stream, and returns its end. A synchronous call uses that very
  // stream. An asynchronous one uses a side stream, so that the caller's later kernels overlap it until `join`.
  template <class Buffers, class Issue>
  Event launch(bool asynchronous, const Buffers& buffers, Issue issue) {
    Stream stream = runtime_.current();
    if (asynchronous) {
      if (!side_) side_ = runtime_.create_stream();
      runtime_.block(*side_, runtime_.record(stream));
      stream = *side_;
      runtime_.lend(buffers, stream);
    }
    issue(stream);
    return runtime_.record(stream);
  }

  // The caller's stream may be another than at the launch. Any thread.
  void join(const Event& end) const { runtime_.block(runtime_.current(), end); }

  // Waits on the host for the caller's stream and all asynchronous calls.
  void drain() const {
    runtime_.synchronize(runtime_.current());
    if (side_) runtime_.synchronize(*side_);
  }

 private:
  Runtime runtime_;
  std::optional<Stream> side_;
};

}  // namespace sennit::pytorch
