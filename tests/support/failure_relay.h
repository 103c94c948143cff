// Carries GoogleTest failures from forked children back to the test's process.
#pragma once

#include "support/process.h"

namespace sennit::test {

class FailureRelay {
 public:
  // In a child: from now on its failures, and its own children's, go to the relay instead of being printed.
  void divert() const;
  // In a child: names the rank in this thread's failures.
  static void label_thread(int rank);

  // In the parent.
  bool any() const;
  void report() const;

 private:
  ScratchFile records_;  // each is three strings that end in NUL: file, line, message
};

}  // namespace sennit::test
