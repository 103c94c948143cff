#include "runtime/tracer.h"

#include <unistd.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#include "base/latest.h"
#include "base/log.h"
#include "base/settings.h"
#include "runtime/call.h"
#include "runtime/insight/call_text.h"
#include "runtime/recorder.h"

namespace sennit {
namespace {

#ifdef NVTX_VERSION

// Tools name their library in this variable.
bool has_nvtx_tool() { return variable("NVTX_INJECTION64_PATH") != nullptr; }
const void* open_domain() { return has_nvtx_tool() ? nvtxDomainCreateA("Sennit") : nullptr; }
nvtxDomainHandle_t as_domain(const void* domain) { return static_cast<nvtxDomainHandle_t>(const_cast<void*>(domain)); }

uint64_t start_range(const void* domain, const std::string& text, uint64_t bytes) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = text.c_str();
  attributes.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  attributes.payload.ullValue = bytes;
  return nvtxDomainRangeStartEx(as_domain(domain), &attributes);
}
void end_range(const void* domain, uint64_t range) { nvtxDomainRangeEnd(as_domain(domain), range); }

#else

bool has_nvtx_tool() { return false; }
const void* open_domain() { return nullptr; }
uint64_t start_range(const void*, const std::string&, uint64_t) { return 0; }
void end_range(const void*, uint64_t) {}

#endif

// Since 1970, so that the traces of several machines line up as well as their clocks do.
double now_microseconds() {
  return std::chrono::duration<double, std::micro>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

std::shared_ptr<Tracer> Tracer::shared(const std::string& folder) {
  if (folder.empty() && !has_nvtx_tool()) return nullptr;
  return Latest<Tracer>::replace([&](const std::shared_ptr<Tracer>& held) {
    return held != nullptr && held->folder_ == folder ? held : std::make_shared<Tracer>(folder);
  });
}

Tracer::Tracer(std::string folder)
    : folder_(std::move(folder)), domain_(open_domain()), process_(Token::random().low >> 34 | 1) {
  if (folder_.empty()) return;
  try {
    file_ = create_file_in(folder_, fmt::format("trace-{}-{:x}.json", getpid(), process_));
  } catch (const Error& error) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{} Set {} to a folder that you may write in.", error.what(),
         kTraceDirSetting.name);
  }
  unwritten_ = fmt::format(
      "[\n"
      R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})",
      process_, json_string(fmt::format("{}, pid {}", host_name(), getpid())));
  flush_locked();
}

Tracer::Span Tracer::begin(const Call& call) noexcept {
  Span span{now_microseconds()};
  try {
    if (domain_ != nullptr)
      span.range = start_range(domain_, name_call(call.shape) + call.comm->on_name(), call.counted_bytes());
  } catch (const std::bad_alloc&) {  // the call goes on without
  }
  return span;
}

void Tracer::end(const Call& call, bool has_failed) noexcept {
  constexpr size_t kBufferBytes = 256 << 10;
  const double now = now_microseconds();
  if (call.span.range != 0) end_range(domain_, call.span.range);
  const std::lock_guard lock(mutex_);
  if (!file_) return;
  try {
    const int track = track_of(call);
    unwritten_ += fmt::format(
        ",\n"
        R"({{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{:.2f},"dur":{:.2f},"args":{{"number":{},"call":"{}","bytes":{}{}}}}})",
        name_call(call.shape), call.shape.on_gpu ? "launch" : "host", process_, track, call.span.start,
        now - call.span.start, call.sequence, describe_call({call.shape.kind(), call.shape.bytes, call.tag}),
        call.counted_bytes(), has_failed ? R"(,"failed":true)" : "");
    if (has_failed || unwritten_.size() >= kBufferBytes) flush_locked();
  } catch (const std::bad_alloc&) {  // likewise
  }
}

// Calls on one track never overlap.
int Tracer::track_of(const Call& call) {
  const Communicator& comm = *call.comm;
  const CallShape& shape = call.shape;
  const bool is_transfer = is_point_to_point(shape.collective);
  const auto [track, is_new] =
      tracks_.try_emplace({comm.identity.name.high, comm.rank, call.chain_number()}, tracks_.size() + 1);
  if (is_new) {
    const std::string name = fmt::format("rank {} of {}{}{}", comm.rank, comm.size, comm.on_name(),
                                         is_transfer ? ", " + title_of({0, {shape.kind()}}) : "");
    unwritten_ += fmt::format(
        ",\n"
        R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
        process_, track->second, json_string(name));
  }
  return track->second;
}

void Tracer::flush() noexcept {
  const std::lock_guard lock(mutex_);
  try {
    if (file_ && !unwritten_.empty()) flush_locked();
  } catch (const std::bad_alloc&) {  // the next one tries again
  }
}

void Tracer::flush_locked() {
  const CancellationDisabled uncancellable;
  const std::string text = unwritten_ + "\n]\n";
  if (pwrite(file_.get(), text.data(), text.size(), static_cast<off_t>(written_)) != std::ssize(text)) {
    file_ = {};
    log(LogLevel::kWarn, "the trace in {} ends here, since it cannot be written. Check the space on that disk.",
        folder_);
  }
  written_ += unwritten_.size();
  unwritten_.clear();
}

}  // namespace sennit
