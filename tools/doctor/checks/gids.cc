// The GID that the verbs transport would take on each port.
#include <arpa/inet.h>

#include <utility>

#include "base/settings.h"
#include "doctor/checks/checks.h"
#include "report/words.h"
#include "transport/verbs/gid.h"

namespace sennit::command::doctor {
namespace {

struct Gid {
  int promise;
  bool is_v2;
  bool is_link_local;
};

// An unused entry is all zeros, or on some kernels has only the default prefix.
std::optional<Gid> read_gid(const topo::Sysfs& sysfs, const std::string& port_folder, const std::string& index) {
  uint8_t raw[16];
  constexpr uint8_t kZeros[8] = {};
  if (inet_pton(AF_INET6, sysfs.text(port_folder + "/gids/" + index).c_str(), raw) != 1) return std::nullopt;
  if (std::memcmp(raw + 8, kZeros, sizeof kZeros) == 0) return std::nullopt;
  const bool is_v2 = sysfs.text(port_folder + "/gid_attrs/types/" + index) == "RoCE v2";
  return Gid{verbs::gid_promise(raw, is_v2), is_v2, verbs::is_link_local(raw)};
}

Finding judge_gids(const topo::Sysfs& sysfs, const topo::Port& port) {
  const std::string folder = fmt::format("/sys/class/infiniband/{}/ports/{}", port.name, port.number);
  const std::vector<std::string> indices = sysfs.list(folder + "/gids");
  if (indices.empty()) return unchecked("sysfs shows no GID table", "See `ibv_devinfo -v`.");
  const bool is_roce = port.layer == topo::LinkLayer::kRoce;
  std::optional<Gid> best = read_gid(sysfs, folder, "0");
  for (size_t i = 0; is_roce && i < indices.size(); ++i) {
    const std::optional<Gid> gid = read_gid(sysfs, folder, indices[i]);
    if (gid && (!best || gid->promise > best->promise)) best = gid;
  }
  if (!best) {
    return problem("no GID, so nothing can be sent",
                   is_roce ? "Give the port's interface an address; a container needs that interface inside it."
                           : "Check the subnet manager with `sminfo`.");
  }
  if (variable(kVerbsGidIndexSetting.name) != nullptr) {
    const uint32_t index = read_number(kVerbsGidIndexSetting, 0, 255);
    const std::optional<Gid> forced = read_gid(sysfs, folder, std::to_string(index));
    const std::string text = fmt::format("{}={} names ", kVerbsGidIndexSetting.name, index);
    const char* remedy = "Unset it: Sennit finds the best GID of each port.";
    if (!forced) return problem(text + "an empty entry", remedy);
    if (is_roce && (forced->is_v2 < best->is_v2 || forced->is_link_local > best->is_link_local)) {
      return advice(text + "a GID that routers do not pass, though there is a better one", remedy);
    }
  }
  if (!is_roce) return passed("an InfiniBand GID");
  if (!best->is_v2) {
    return advice("only RoCE v1 GIDs, which routers do not pass", "Enable RoCE v2 in the card's driver or firmware.");
  }
  if (best->is_link_local) {
    return advice("only link-local GIDs, which routers do not pass", "Give the port's interface an IP address.");
  }
  return passed("a routable RoCE v2 GID");
}

}  // namespace

Findings check_gids(const Subject& subject) {
  Findings found;
  for (const RdmaPort& one : subject.ports_in_use()) {
    if (one.port.layer != topo::LinkLayer::kOtherRdma) merge(found, {judge_gids(subject.sysfs, one.port)}, one.label);
  }
  // Ports have merged as hosts do.
  for (Finding& one : found) one.text = fmt::format("{}: {}", joined(std::exchange(one.hosts, {})), one.text);
  return found.empty() ? Findings{not_needed("no InfiniBand or RoCE port is in use")} : found;
}

}  // namespace sennit::command::doctor
