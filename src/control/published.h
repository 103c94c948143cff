// A value in shared memory that one writer at a time replaces and anyone reads, with no lock between them. All zeros
// holds a value of all zeros.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <thread>

namespace sennit {

template <class Plain>
class Published {
 public:
  void store(const Plain& value) {
    const auto words = std::bit_cast<Words>(value);
    ++changes_;
    for (size_t i = 0; i < words.size(); ++i) words_[i] = words[i];
    ++changes_;
  }
  // Blank if the writer has stopped or died halfway.
  Plain load() const {
    for (int attempt = 0; attempt < 100; ++attempt, std::this_thread::yield()) {
      const uint64_t before = changes_;
      Words words;
      for (size_t i = 0; i < words.size(); ++i) words[i] = words_[i];
      if (before % 2 == 0 && changes_ == before) return std::bit_cast<Plain>(words);
    }
    return {};
  }

 private:
  using Words = std::array<uint64_t, sizeof(Plain) / sizeof(uint64_t)>;

  std::atomic<uint64_t> changes_;
  std::atomic<uint64_t> words_[Words().size()];
};

}  // namespace sennit
