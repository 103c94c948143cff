#include "protocol/store_choice.h"

#include <gtest/gtest.h>

namespace sennit {
namespace {

// How many of a thousand copies streamed, when a streaming one costs 1.
int streamed_copies(StoreChoice& choice, double plain_cost) {
  int streamed = 0;
  for (int copy = 0; copy < 1000; ++copy) {
    streamed += choice.streams() ? 1 : 0;
    choice.note_copy(choice.streams() ? 1 : plain_cost);
  }
  return streamed;
}

TEST(StoreChoice, FollowsTheCostsAsTheyChange) {
  StoreChoice choice;
  EXPECT_GT(streamed_copies(choice, 3), 950);
  EXPECT_LT(streamed_copies(choice, 0.8), 170);
  EXPECT_GT(streamed_copies(choice, 3), 830);
}

TEST(StoreChoice, KeepsToPlainStoresForASmallGain) {
  StoreChoice choice;
  EXPECT_LT(streamed_copies(choice, 1.2), 30);
}

TEST(StoreChoice, IsNotSwayedByOneInterruptedCopy) {
  StoreChoice choice;
  choice.note_copy(1000);
  EXPECT_LT(streamed_copies(choice, 1), 30);
}

}  // namespace
}  // namespace sennit
