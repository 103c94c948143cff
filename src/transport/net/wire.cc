#include "transport/net/wire.h"

#include "base/error.h"

namespace sennit::net {

void Wire::open(Rails rails, const std::function<void()>& prepare) {
  {
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    rails_ = std::move(rails);
    transport_ = &rails_[0]->transport;
    for (const auto& rail : rails_) devices_.insert(rail->device);
    for (size_t i = 0; i < rails_.size(); ++i)
      before_[i] = {rails_[i]->progress().sent, rails_[i]->progress().received};
  }
  prepare();
  is_open_.store(true, std::memory_order_release);
}

void Wire::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  rails_.clear();
}

Wire::Region Wire::enrol(const sennit_transport_memory& memory) {
  const std::lock_guard lock(mutex_);
  Region region;
  for (size_t i = 0; i < rails_.size(); ++i) {
    try {
      region.registrations[i] = rails_[i]->enrol(memory);
    } catch (const Error&) {
      while (i-- > 0) rails_[i]->forget(region.registrations[i]);
      throw;
    }
  }
  return region;
}

void Wire::forget(const Region& region) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < rails_.size(); ++i) rails_[i]->forget(region.registrations[i]);
}

Wire::Counts Wire::send(uint64_t tag, const std::byte* data, size_t bytes, const Region& region) {
  const std::lock_guard lock(mutex_);
  if (rails_.empty()) return finished_;
  const size_t rail = begun_.sent++ % rails_.size();
  rails_[rail]->send(tag, data, bytes, region.registrations[rail]);
  return count();
}

Wire::Counts Wire::receive(std::byte* buffer, size_t capacity, const Region& region) {
  const std::lock_guard lock(mutex_);
  if (rails_.empty()) return finished_;
  const size_t rail = begun_.received++ % rails_.size();
  rails_[rail]->receive(buffer, capacity, region.registrations[rail]);
  return count();
}

Wire::Counts Wire::poll() {
  const std::lock_guard lock(mutex_);
  was_polled_ = true;
  for (const auto& rail : rails_) rail->poll();
  return count();
}

Wire::Counts Wire::count() {
  const size_t rails = rails_.size();
  for (; rails != 0 && finished_.sent < begun_.sent; ++finished_.sent) {
    const uint64_t number = before_[finished_.sent % rails].sent + finished_.sent / rails;
    if (rail_of(finished_.sent).progress().sent <= number) break;
  }
  for (; rails != 0 && finished_.received < begun_.received; ++finished_.received) {
    const uint64_t number = before_[finished_.received % rails].received + finished_.received / rails;
    const sennit_transport_progress& progress = rail_of(finished_.received).progress();
    if (progress.received <= number) break;
    arrivals_[finished_.received % kDepth] = progress.arrivals[number % kDepth];
  }
  return finished_;
}

void Wire::join(FarLink::Vigil& vigil) {
  const std::lock_guard lock(mutex_);
  for (const auto& rail : rails_) rail->join(vigil);
}

void Wire::tend() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !is_open() || transport_->is_moved_by_kernel() || std::exchange(was_polled_, false)) return;
  for (const auto& rail : rails_) rail->poll();
}

bool Wire::drain() {
  const std::lock_guard lock(mutex_);
  bool is_drained = true;
  for (const auto& rail : rails_) is_drained &= rail->drain();
  return is_drained;
}

std::string Wire::trouble() {
  const std::lock_guard lock(mutex_);
  if (rails_.empty()) return "";
  count();
  if (finished_.sent < begun_.sent && !rail_of(finished_.sent).trouble().empty())
    return rail_of(finished_.sent).trouble();
  return finished_.received < begun_.received ? rail_of(finished_.received).trouble() : "";
}

bool Wire::awaits_data() {
  const std::lock_guard lock(mutex_);
  return !rails_.empty() && finished_.received < begun_.received && rail_of(finished_.received).trouble().empty();
}

}  // namespace sennit::net
