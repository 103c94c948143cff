// The container is not documented. These layouts are read off nvcc's output.
#include "gpusim/runtime/fat_binary.h"

#include <fatbinary_section.h>
#include <zstd.h>

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace gpusim::runtime {
namespace {

struct ContainerHeader {
  static constexpr uint32_t kMagic = 0xba55ed50;
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t entries_bytes;
};

struct EntryHeader {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint64_t kLz4 = 0x2000, kZstd = 0x8000;
  static constexpr uint64_t kOnlyThisArchitecture = 0x100000;  // as compute_90a
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes;
  uint32_t unused[2];
  uint32_t architecture;
  uint32_t name[2];
  uint64_t flags;
  uint64_t reserved;
  uint64_t plain_bytes;
};
static_assert(sizeof(EntryHeader) == 64);

void check_format(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error(problem);
}

// An LZ4 block, which CUDA 12 uses: runs of literal bytes, each but the last followed by a repeat of earlier output.
std::string expand_lz4(std::string_view input, size_t size) {
  constexpr const char* kDamaged = "its LZ4 data is damaged";
  const auto next = [&]() -> size_t {
    check_format(!input.empty(), kDamaged);
    const auto byte = static_cast<unsigned char>(input.front());
    input.remove_prefix(1);
    return byte;
  };
  const auto extended = [&](size_t length) {
    for (size_t more = length == 15 ? 255 : 0; more == 255; length += more) more = next();
    return length;
  };
  std::string output;
  while (output.size() < size) {
    const size_t lengths = next();
    for (size_t n = extended(lengths >> 4); n > 0; --n) output += static_cast<char>(next());
    if (output.size() >= size) break;
    size_t distance = next();
    distance += next() << 8;
    check_format(distance > 0 && distance <= output.size(), kDamaged);
    for (size_t n = extended(lengths & 15) + 4; n > 0; --n) output += output[output.size() - distance];
  }
  return output;
}

std::string contents(const EntryHeader& entry) {
  const char* payload = reinterpret_cast<const char*>(&entry) + entry.header_bytes;
  if (entry.flags & EntryHeader::kLz4) return expand_lz4({payload, entry.compressed_bytes}, entry.plain_bytes);
  if (!(entry.flags & EntryHeader::kZstd)) return {payload, entry.padded_bytes};
  std::string text(entry.plain_bytes, '\0');
  const size_t size = ZSTD_decompress(text.data(), text.size(), payload, entry.compressed_bytes);
  check_format(!ZSTD_isError(size), "its zstd data is damaged");
  return text;
}

bool runs_on(const EntryHeader& entry, uint32_t architecture) {
  if (entry.kind != EntryHeader::kPtx) return false;
  return entry.flags & EntryHeader::kOnlyThisArchitecture ? entry.architecture == architecture
                                                          : entry.architecture <= architecture;
}

}  // namespace

std::optional<Ptx> newest_ptx(const void* wrapper, int architecture) {
  const auto& outer = *static_cast<const __fatBinC_Wrapper_t*>(wrapper);
  check_format(outer.magic == FATBINC_MAGIC, "it is not a fat binary");
  check_format(outer.version == FATBINC_VERSION, "it was linked with -rdc, which the simulator cannot run");
  const auto& container = *reinterpret_cast<const ContainerHeader*>(outer.data);
  check_format(container.magic == ContainerHeader::kMagic, "its format is unknown");

  const char* entries = reinterpret_cast<const char*>(&container) + container.header_bytes;
  const EntryHeader* best = nullptr;
  for (uint64_t offset = 0; offset < container.entries_bytes;) {
    const auto& entry = *reinterpret_cast<const EntryHeader*>(entries + offset);
    check_format(entry.header_bytes >= sizeof entry, "its format is unknown");
    if (runs_on(entry, architecture) && (!best || entry.architecture > best->architecture)) best = &entry;
    offset += entry.header_bytes + entry.padded_bytes;
  }
  if (!best) return std::nullopt;
  std::string text = contents(*best);
  text.resize(std::strlen(text.c_str()));  // without the padding
  return Ptx{static_cast<int>(best->architecture), std::move(text)};
}

}  // namespace gpusim::runtime
