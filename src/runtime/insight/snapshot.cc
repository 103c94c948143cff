#include "runtime/insight/snapshot.h"

#include <algorithm>

#include "runtime/insight/call_text.h"

namespace sennit {
namespace {

// 0 unless the text starts with a well-formed character of several bytes.
size_t utf8_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const int lead = byte(0);
  const size_t length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  const int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return byte(1) >= lowest && byte(1) <= highest ? length : 0;
}

template <class Numbers>
std::string json_list(const Numbers& numbers) {
  std::string text;
  for (const int number : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
  return "[" + text + "]";
}

std::string json_of(const NumberedCall& numbered) {
  const CallShape shape = shape_of(numbered.call);
  std::string text = fmt::format(R"({{"number":{},"collective":"{}","bytes":{})", numbered.sequence,
                                 name_of(shape.collective), shape.bytes);
  if (reduces(shape.collective))
    text += fmt::format(R"(,"type":"{}","op":"{}")", name_of(shape.type), name_of(shape.op));
  if (has_root(shape.collective)) text += fmt::format(R"(,"root":{})", shape.root);
  if (is_point_to_point(shape.collective)) text += fmt::format(R"(,"peer":{})", shape.root);
  if (shape.purpose != Purpose::kCaller) text += fmt::format(R"(,"purpose":"{}")", name_of(shape.purpose));
  if (numbered.call.tag != 0) text += fmt::format(R"(,"tag":{})", numbered.call.tag);
  return text + (shape.uneven ? R"(,"uneven":true)" : "") + (shape.on_gpu ? R"(,"cuda":true)" : "") + "}";
}

std::string json_of(const Stall& stall) {
  return fmt::format(R"({{"call":{},"seconds":{:.3f},"for":{}}})", json_of(stall.what), stall.milliseconds / 1e3,
                     json_list(stall.awaited()));
}

std::string line_of(int rank, const Snapshot::Sighting& sighting) {
  const Standing& standing = sighting.standing;
  std::string text =
      fmt::format(R"({{"rank":{},"where":{},"state":"{}","bytes":{},"seconds_waiting":{:.6f})", rank,
                  json_string(sighting.whereabouts), kConditionNames[static_cast<int>(standing.condition)],
                  standing.bytes, static_cast<double>(standing.waited_nanoseconds) / 1e9);
  if (standing.latest.sequence != 0) text += R"(,"latest":)" + json_of(standing.latest);
  if (standing.latest_transfer.sequence != 0) text += R"(,"latest_transfer":)" + json_of(standing.latest_transfer);
  if (standing.stall) text += R"(,"waiting":)" + json_of(standing.stall);
  if (standing.elsewhere.stall) {
    text += fmt::format(R"(,"elsewhere":{{"waiting":{},"text":{}}})", json_of(standing.elsewhere.stall),
                        json_string(text_in(standing.elsewhere.text)));
  }
  return text + "}\n";
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (size_t at = 0; at < text.size();) {
    const auto letter = static_cast<unsigned char>(text[at]);
    const size_t length = letter < 0x80 ? 1 : utf8_length(text.substr(at));
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter < ' ' ? " " : length == 0 ? "?" : text.substr(at, length);
    at += std::max<size_t>(length, 1);
  }
  return quoted + '"';
}

std::string text_of(const Snapshot& snapshot) {
  std::string text =
      fmt::format(R"({{"format":"{}","version":{},"communicator":"{}","name":{},"size":{},"rank":{},"time":{:.6f}}})"
                  "\n",
                  Snapshot::kFormat, Snapshot::kVersion, snapshot.communicator, json_string(snapshot.name),
                  snapshot.size, snapshot.rank, snapshot.time);
  if (const std::optional<Error>& failure = snapshot.failure) {
    text += fmt::format(R"({{"failure":{{"status":{},"culprits":{},"text":{}}}}})"
                        "\n",
                        failure->status(), json_list(failure->culprits()), json_string(failure->what()));
  }
  for (const auto& [rank, sighting] : snapshot.ranks) text += line_of(rank, sighting);
  for (const NumberedCall& call : snapshot.calls) text += R"({"call":)" + json_of(call) + "}\n";
  for (const NumberedCall& call : snapshot.transfers) text += R"({"transfer":)" + json_of(call) + "}\n";
  for (int i = 0; i < kCollectiveCount; ++i) {
    const Snapshot::Count& count = snapshot.counts[i];
    if (count.calls == 0) continue;
    text += fmt::format(R"({{"count":{{"collective":"{}","calls":{},"bytes":{}}}}})"
                        "\n",
                        kCollectiveNames[i], count.calls, count.bytes);
  }
  return text + "{\"end\":true}\n";
}

}  // namespace sennit
