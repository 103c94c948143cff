// The same file, as editors, terminals and web pages hand it on.
#include "topology/files/reading.h"

namespace sennit::topo::file_tests {
namespace {

std::string as_utf16(const std::string& ascii, bool is_big_endian) {
  std::string bytes;
  for (const char character : ascii)
    bytes += is_big_endian ? std::string{'\0', character} : std::string{character, '\0'};
  return bytes;
}

void expect_same_however_spelt(const std::string& path) {
  const std::string text = load_file(path), windows = replaced(text, "\n", "\r\n");
  const std::pair<const char*, std::string> spellings[] = {
      {"CRLF", windows},
      {"CR", replaced(text, "\n", "\r")},
      {"BOM", "\xef\xbb\xbf" + windows},
      {"UTF-16", "\xff\xfe" + as_utf16(windows, false)},
      {"big-endian UTF-16 without a BOM", as_utf16(text, true)},
      {"prompts", "{venv} <me@host>:~$ cat file\n\n" + text + "{venv} <me@host>:~$ "},
      {"a fence", "My GPU0 is slow:\n```\n" + text + "\n```\n"},
      {"spaces for tabs", replaced(text, "\t", "    ")},
      {"non-breaking spaces", replaced(replaced(text, "\t", " "), " ", "\xc2\xa0")},
      {"indented and double-spaced", "  " + replaced(text, "\n", " \n\n  ")},
  };
  const Machine expected = parse(text);
  for (const auto& [name, spelt] : spellings) {
    SCOPED_TRACE(path + " with " + name);
    EXPECT_TRUE(parse(spelt) == expected);
  }
}

TEST(Spelling, DoesNotChangeAnyFormat) {
  for (const std::string& path : own_samples()) expect_same_however_spelt(path);
}

TEST(Spelling, DoesNotChangeRealFiles) {
  REQUIRE_REAL_MACHINES();
  for (const auto& row : test::read_rows(test::real_machine("EXPECTED.tsv"))) {
    expect_same_however_spelt(test::real_machine(row.at("file")));
  }
}

}  // namespace
}  // namespace sennit::topo::file_tests
