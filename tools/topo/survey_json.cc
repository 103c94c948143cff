// docs/topo.md promises these fields.
#include "report/json_text.h"
#include "topo/describe.h"
#include "topo/survey.h"
#include "topology/files/files.h"

namespace sennit::command::view {
namespace {

JsonText if_known(const std::string& text) { return text.empty() ? JsonText() : JsonText(text); }

template <typename Range, typename Write>
JsonText list_by(const Range& items, Write write) {
  std::vector<JsonText> written;
  written.reserve(items.size());
  for (const auto& item : items) written.emplace_back(write(item));
  return JsonText::list(written);
}

JsonText port_or_null(const Survey& survey, topo::PortId id) {
  return id.node == topo::kNoNode ? JsonText() : JsonText(port_name(survey.machine, id));
}

// The fields that GPUs and NICs share, followed by their own.
JsonText device_json(const Survey& survey, int node, const std::string& name, const JsonText::Members& own) {
  const topo::Node& self = survey.machine.nodes[node];
  const int numa = survey.machine.nodes[survey.machine.cpu_of(node)].cpu.numa;
  JsonText::Members members = {{"name", name},
                               {"node", node},
                               {"bus_id", if_known(self.bus_id)},
                               {"model", if_known(self.model)},
                               {"numa", numa < 0 ? JsonText() : JsonText(numa)}};
  members.insert(members.end(), own.begin(), own.end());
  return JsonText::object(members);
}

JsonText gpu_entry(const Survey& survey, int gpu) {
  const topo::PortId port = survey.routes.nearest_port(gpu);
  const topo::GpuDirect direct =
      port.node == topo::kNoNode ? topo::GpuDirect{false, "there is no NIC"} : survey.routes.gpu_direct(gpu, port);
  return device_json(survey, gpu, survey.machine.label(gpu),
                     {{"index", survey.machine.nodes[gpu].gpu.index},
                      {"nvlinks", lanes_at(survey.machine, gpu)},
                      {"nearest_nic", port_or_null(survey, port)},
                      {"gpu_direct", direct.pays},
                      {"gpu_direct_reason", direct.reason}});
}

JsonText nic_entries(const Survey& survey) {
  constexpr const char* kLayers[] = {"", "ethernet", "roce", "infiniband", "rdma"};
  std::vector<JsonText> entries;
  for (const int nic : survey.machine.all_of(NodeKind::kNic)) {
    int place = 0;
    for (const topo::Port& port : survey.machine.nodes[nic].ports) {
      entries.push_back(device_json(survey, nic, port_name(survey.machine, {nic, place++}),
                                    {{"gbps", port.gbps > 0 ? JsonText(port.gbps) : JsonText()},
                                     {"layer", if_known(kLayers[static_cast<int>(port.layer)])},
                                     {"down", port.is_down},
                                     {"virtual", port.is_virtual}}));
    }
  }
  return JsonText::list(entries);
}

JsonText path_entries(const Survey& survey) {
  const topo::Machine& machine = survey.machine;
  std::vector<JsonText> entries;
  for (auto gpu = survey.gpus.begin(); gpu != survey.gpus.end(); ++gpu) {
    const auto add = [&](const std::string& name, const topo::Path& path) {
      entries.push_back(JsonText::object({{"from", machine.label(*gpu)},
                                          {"to", name},
                                          {"distance", distance_code(machine, path)},
                                          {"gbps", path.gbps}}));
    };
    for (auto peer = gpu + 1; peer != survey.gpus.end(); ++peer)
      add(machine.label(*peer), survey.routes.path(*gpu, *peer));
    for (const topo::PortId id : survey.routes.usable_ports())
      add(port_name(machine, id), survey.routes.path(*gpu, id));
  }
  return JsonText::list(entries);
}

}  // namespace

std::string json_text(const Survey& survey) {
  const auto ring_entry = [&](const topo::Ring& ring) {
    const std::optional<int> relay = survey.relay_of(ring);
    return JsonText::object({{"order", JsonText::list_of(survey.order_of(ring))},
                             {"gbps", ring.gbps},
                             {"nic", port_or_null(survey, ring.entry)},
                             {"relay", relay ? JsonText(*relay) : JsonText()}});
  };
  const auto rail_entry = [&](const Rail& rail) {
    return JsonText::object(
        {{"rail", survey.routes.rail(rail.port)},
         {"nic", port_name(survey.machine, rail.port)},
         {"gpus", list_by(rail.gpus, [&](int gpu) { return survey.machine.nodes[gpu].gpu.index; })}});
  };
  const auto warning_entry = [](const Warning& warning) {
    return JsonText::object({{"kind", warning.kind},
                             {"devices", JsonText::list_of(warning.devices)},
                             {"cause", warning.cause},
                             {"remedy", warning.remedy}});
  };
  const JsonText findings =
      JsonText::object({{"gpus", list_by(survey.gpus, [&](int gpu) { return gpu_entry(survey, gpu); })},
                        {"nics", nic_entries(survey)},
                        {"nvswitch", survey.has_nvswitch()},
                        {"machines", survey.machines},
                        {"rings", list_by(survey.rings.rings, ring_entry)},
                        {"total_gbps", survey.rings.total.gbps},
                        {"cut_bound_gbps", survey.rings.cut_bound_gbps},
                        {"bottleneck", if_known(survey.rings.total.bottleneck)},
                        {"rails", list_by(survey.rails, rail_entry)},
                        {"paths", path_entries(survey)},
                        {"warnings", list_by(survey.warnings, warning_entry)}});
  // They go into the object of the machine's own file, so that the whole reads back as one.
  std::string file = topo::to_json(survey.machine);
  file.erase(file.find_last_not_of(" \n", file.rfind('}') - 1) + 1);
  return file + ',' + findings.text().substr(1) + '\n';
}

}  // namespace sennit::command::view
