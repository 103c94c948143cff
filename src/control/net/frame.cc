#include "control/net/frame.h"

#include <utility>

namespace sennit::net {

std::string Frame::encoded() const {
  return bytes_of(FrameReader::Header{.type = type, .body_bytes = static_cast<uint32_t>(body.size())}) + body;
}

std::span<char> FrameReader::space() {
  if (is_invalid_) return {};
  if (filled_ < sizeof header_) return std::span(reinterpret_cast<char*>(&header_), sizeof header_).subspan(filled_);
  return std::span(body_).subspan(filled_ - sizeof header_);
}

std::optional<Frame> FrameReader::advance(size_t bytes) {
  filled_ += bytes;
  if (filled_ < sizeof header_ || is_invalid_) return std::nullopt;
  if (filled_ == sizeof header_) {
    is_invalid_ = header_.magic != Header::kMagic || header_.body_bytes > longest_body_;
    if (is_invalid_) return std::nullopt;
    body_.resize(header_.body_bytes);
  }
  if (filled_ < sizeof header_ + body_.size()) return std::nullopt;
  filled_ = 0;
  return Frame{header_.type, std::exchange(body_, {})};
}

}  // namespace sennit::net
