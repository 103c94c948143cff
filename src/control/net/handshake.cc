#include "control/net/handshake.h"

#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/crypto_verify_32.h>

#include "base/text.h"

namespace sennit::net {

static_assert(std::has_unique_object_representations_v<Claim> && std::has_unique_object_representations_v<Challenge>);

// These functions choose no implementation at run time, so they need no sodium_init(), which may abort.
Digest digest_of(std::string_view key, std::initializer_list<std::string_view> parts) {
  const auto raw = [](std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); };
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, raw(key.empty() ? "" : key), key.size());
  for (const std::string_view part : parts) {
    const std::string sized = bytes_of(uint64_t{part.size()}).append(part);
    crypto_auth_hmacsha256_update(&state, raw(sized), sized.size());
  }
  Digest digest;
  crypto_auth_hmacsha256_final(&state, digest.data());
  return digest;
}

Credentials Credentials::derive(std::string_view name, std::string_view secret) {
  Credentials credentials{{}, digest_of(secret, {"key", name})};
  std::memcpy(static_cast<void*>(&credentials.job), digest_of("", {"job", name}).data(), sizeof credentials.job);
  return credentials;
}

std::string Versions::text() const {
  return fmt::format("{}.{}.{} (protocol {})", library / 10000, library / 100 % 100, library % 100, protocol);
}

Digest proof_of(const Proved<Claim>& claim, const Challenge& challenge, const Digest& key) {
  return digest_of(bytes_of(key), {"claim", bytes_of(challenge), bytes_of(claim.head), claim.note});
}

Digest proof_of(const Proved<Admission>& answer, const Proved<Claim>& claim, const Digest& key) {
  return digest_of(bytes_of(key), {"answer", bytes_of(claim.proof), bytes_of(answer.head), answer.note});
}

bool are_equal(const Digest& a, const Digest& b) { return crypto_verify_32(a.data(), b.data()) == 0; }

std::string describe_version_conflict(int own_rank, const Versions& own, int other_rank, const Versions& other) {
  const auto name = [](int rank) { return rank == kRootRank ? "the job's root" : fmt::format("rank {}", rank); };
  return fmt::format("{} runs Sennit version {}, and {} version {}. Use one library everywhere.", name(own_rank),
                     own.text(), name(other_rank), other.text());
}

}  // namespace sennit::net
