#include "topology/files/source.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/descriptor.h"
#include "base/error.h"
#include "topology/files/bounds.h"

namespace sennit::topo {
namespace {

// Long enough for `sennit topo <(nvidia-smi topo -m)` on a machine whose driver must first wake its GPUs.
constexpr int kPipePatienceSeconds = 60;
// For a named pipe's writer to arrive.
constexpr int kWriterPatienceMs = 500;

[[noreturn]] void refuse_unreadable(const std::string& path) {
  const int error_number = errno;
  if (error_number == EISDIR) refuse(path, "this is a directory", "Name a topology file in it");
  refuse(path, "could not read the file: " + std::generic_category().message(error_number),
         "Check its name and permissions");
}

bool becomes_readable(int file, int milliseconds) {
  pollfd request{file, POLLIN, 0};
  return poll(&request, 1, milliseconds) != 0;
}

// Surrogates become '?': no field that matters lies outside ASCII.
std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const unsigned unit = static_cast<uint8_t>(bytes[at + !is_big_endian]) << 8 |  //
                          static_cast<uint8_t>(bytes[at + is_big_endian]);
    if (unit < 0x80 || (unit & 0xf800) == 0xd800) {
      text += unit < 0x80 ? static_cast<char>(unit) : '?';
      continue;
    }
    if (unit >= 0x800) text += static_cast<char>(0xe0 | unit >> 12);
    text += static_cast<char>(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
    text += static_cast<char>(0x80 | (unit & 0x3f));
  }
  return text;
}

std::string to_utf8(std::string_view bytes) {
  const bool is_long = bytes.size() >= 4;
  if (bytes.starts_with("\xff\xfe") || (is_long && bytes[0] && !bytes[1] && !bytes[3])) return from_utf16(bytes, false);
  if (bytes.starts_with("\xfe\xff") || (is_long && bytes[1] && !bytes[0] && !bytes[2])) return from_utf16(bytes, true);
  return std::string(bytes);
}

constexpr std::pair<std::string_view, std::string_view> kRespellings[] = {
    {"\r\r\n", "\n"},      {"\r\n", "\n"},        {"\r", "\n"},          {"\xef\xbb\xbf", ""},
    {"\xe2\x80\x8b", ""},  {"\xc2\xa0", " "},     {"\xe2\x80\x82", " "}, {"\xe2\x80\x83", " "},
    {"\xe2\x80\x87", " "}, {"\xe2\x80\x89", " "}, {"\xe2\x80\xaf", " "}, {"\xe3\x80\x80", " "},
};

std::string respell(std::string_view rest) {
  std::string text;
  text.reserve(rest.size());
  while (!rest.empty()) {
    const auto* rule = std::end(kRespellings);
    if (rest[0] == '\r' || (rest[0] & 0x80) != 0) {
      rule = std::find_if(kRespellings, rule, [&](auto& each) { return rest.starts_with(each.first); });
    }
    if (rule != std::end(kRespellings)) {
      text += rule->second;
      rest.remove_prefix(rule->first.size());
    } else {
      const bool is_latin1_space = rest[0] == '\xa0' && (text.empty() || (text.back() & 0x80) == 0);
      text += is_latin1_space ? ' ' : rest[0];
      rest.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace

void refuse(const std::string& where, const std::string& cause, std::string_view remedy) {
  fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}: {}. {}.", where, cause, remedy);
}

void refuse_excess(const std::string& where, size_t most, std::string_view things) {
  refuse(where, fmt::format("more than {} {}, which is the limit", most, things),
         "Check that this is the topology of one machine");
}

std::string load_file(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe that has no writer would never return.
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (number < 0) refuse_unreadable(path);
  const Descriptor file(number, "open a topology file");

  std::string bytes;
  char block[16384];
  becomes_readable(file.get(), kWriterPatienceMs);
  while (bytes.size() <= kMostFileBytes) {
    const ssize_t count = read(file.get(), block, sizeof block);
    if (count == 0) break;
    if (count > 0) {
      bytes.append(block, count);
    } else if (errno != EAGAIN && errno != EINTR) {
      refuse_unreadable(path);
    } else if (!becomes_readable(file.get(), kPipePatienceSeconds * 1000)) {
      refuse(path, fmt::format("nothing came for {} s", kPipePatienceSeconds), "Save the text to a file and name that");
    }
  }
  return bytes;
}

Source::Source(std::string_view bytes, std::string source_name) : name(std::move(source_name)) {
  if (bytes.size() > kMostFileBytes) refuse_excess(name, kMostFileBytes >> 20, "MiB");
  text = respell(to_utf8(bytes));
  // Some tools write a string's terminator too, and DOS ends a file with Ctrl-Z.
  text.erase(text.find_last_not_of(std::string_view("\0\x1a", 2)) + 1);
  if (text.find('\0') != std::string::npos || (text.empty() && bytes.size() > 4)) {
    refuse(name, "this is binary data, not text", "Unpack it if it is compressed, or save it as plain text");
  }
  if (text.find_first_not_of(" \t\n") == std::string::npos) {
    refuse(name, "the file is empty", "Check that the command that should write it succeeded");
  }
}

std::string Source::place(size_t offset) const {
  const std::string_view before = std::string_view(text).substr(0, std::min(offset, text.size() - 1));
  return fmt::format("{}, line {}", name, 1 + std::count(before.begin(), before.end(), '\n'));
}

}  // namespace sennit::topo
