#include "runtime/insight/call_text.h"

#include "base/text.h"

namespace sennit {
namespace {

std::string name_peer(const CallShape& transfer) {
  return fmt::format(" {} rank {}", transfer.collective == Collective::kSend ? "to" : "from", transfer.root);
}

}  // namespace

std::string name_call(const CallShape& shape) {
  if (shape.purpose != Purpose::kCaller) return name_of(shape.purpose);
  return std::string(name_of(shape.collective)) + (shape.uneven ? "_v" : "");
}

std::string describe_call(const RecordedCall& call) {
  const CallShape shape = shape_of(call);
  std::string text = name_call(shape);
  if (shape.purpose != Purpose::kCaller) return text;
  if (shape.uneven) {
    if (shape.bytes != 0) text += fmt::format(" with counts that hash to {:x}", shape.bytes & 0xffffff);
    if (reduces(shape.collective)) text += fmt::format(", of {}", name_of(shape.type));
  } else if (reduces(shape.collective)) {
    text += fmt::format(" of {} x {}", shape.bytes / size_of(shape.type), name_of(shape.type));
  } else if (shape.collective != Collective::kBarrier) {
    text += fmt::format(" of {} bytes", shape.bytes);
  }
  if (reduces(shape.collective)) text += fmt::format(" with {}", name_of(shape.op));
  if (has_root(shape.collective)) text += fmt::format(", root {}", shape.root);
  if (is_point_to_point(shape.collective)) text += name_peer(shape);
  if (call.tag != 0) text += fmt::format(", tag {}", call.tag);
  return shape.on_gpu ? text + ", on a CUDA stream" : text;
}

std::string title_of(const NumberedCall& call) {
  const CallShape shape = shape_of(call.call);
  return name_call(shape) +
         (is_point_to_point(shape.collective) ? name_peer(shape) : fmt::format(" #{}", call.sequence));
}

std::string on_name(const std::string& name) { return name.empty() ? "" : fmt::format(" on \"{}\"", name); }

}  // namespace sennit
