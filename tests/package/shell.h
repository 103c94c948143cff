// Runs command lines as a user would.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

namespace sennit::test {

struct Outcome {
  std::string command;
  int status;          // -1 if it did not exit by itself
  std::string output;  // both streams
};

inline std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

inline Outcome shell(const std::string& command) {
  FILE* pipe = popen(("exec 2>&1 </dev/null; " + command).c_str(), "r");
  if (pipe == nullptr) return {command, -1, "could not start a shell"};
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  const int status = pclose(pipe);
  return {command, WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

inline testing::AssertionResult succeeded(const Outcome& run) {
  if (run.status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << run.command << "\nexited with " << run.status << ":\n" << run.output;
}

inline std::vector<std::string> lines(const std::string& text) {
  std::vector<std::string> all;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) all.push_back(line);
  return all;
}

}  // namespace sennit::test
