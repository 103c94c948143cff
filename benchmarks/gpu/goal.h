// A limit on Sennit's time over a baseline's, which every case must keep.
#pragma once

#include <fmt/core.h>

#include <string>

namespace sennit::benchmark {

class Goal {
 public:
  // With an `excuse`, such as that the GPU is simulated, it gives that in place of a verdict.
  Goal(double limit, std::string excuse) : limit_(limit), excuse_(std::move(excuse)) {}

  // Returns this case's verdict.
  const char* record(double ratio, const std::string& where) {
    if (ratio > worst_ratio_) {
      worst_ratio_ = ratio;
      worst_case_ = where;
    }
    ++cases_;
    const bool is_met = ratio < limit_;
    misses_ += !is_met;
    return !excuse_.empty() ? "not judged" : is_met ? "pass" : "FAIL";
  }

  std::string verdict() const {
    if (!excuse_.empty()) return "not judged: " + excuse_;
    if (cases_ == 0) return "not judged: none of its sizes fitted in the GPU's memory";
    return fmt::format("{}: met in {} of {} cases; the worst is {:.2f} times, at {}", misses_ == 0 ? "pass" : "FAIL",
                       cases_ - misses_, cases_, worst_ratio_, worst_case_);
  }

 private:
  double limit_;
  std::string excuse_;
  int cases_ = 0;
  int misses_ = 0;
  double worst_ratio_ = 0;
  std::string worst_case_;
};

}  // namespace sennit::benchmark
