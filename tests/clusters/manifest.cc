#include "clusters/manifest.h"

#include <yaml-cpp/yaml.h>

#include <stdexcept>

namespace sennit::test {
namespace {

std::string text_of(const YAML::Node& node) { return node && node.IsScalar() ? node.Scalar() : ""; }

YAML::Node object_of_kind(const std::string& path, const std::string& kind) {
  for (const YAML::Node& object : YAML::LoadAllFromFile(path)) {
    if (text_of(object["kind"]) == kind) return object;
  }
  throw std::runtime_error(path + " has no " + kind);
}

std::string value_of(const YAML::Node& variable, int index, const std::string& secret) {
  if (variable["value"]) return text_of(variable["value"]);
  const YAML::Node source = variable["valueFrom"];
  if (source["secretKeyRef"]) return secret;
  if (text_of(source["fieldRef"]["fieldPath"]) == "metadata.annotations['batch.kubernetes.io/job-completion-index']") {
    return std::to_string(index);
  }
  throw std::runtime_error("the source of " + text_of(variable["name"]) + " is not modelled");
}

}  // namespace

std::vector<Pod> pods_of(const std::string& manifest_path, const std::string& secret) {
  const YAML::Node job = object_of_kind(manifest_path, "Job"), service = object_of_kind(manifest_path, "Service");
  if (text_of(job["spec"]["completionMode"]) != "Indexed") throw std::runtime_error("the Job is not indexed");
  const YAML::Node spec = job["spec"]["template"]["spec"], container = spec["containers"][0];
  const std::string name = text_of(job["metadata"]["name"]), subdomain = text_of(spec["subdomain"]);
  const bool is_published = text_of(service["metadata"]["name"]) == subdomain &&
                            text_of(service["spec"]["clusterIP"]) == "None" &&
                            text_of(service["spec"]["selector"]["job-name"]) == name;

  std::vector<Pod> pods(std::min(job["spec"]["completions"].as<int>(), job["spec"]["parallelism"].as<int>()));
  for (int index = 0; index < std::ssize(pods); ++index) {
    Pod& pod = pods[index];
    pod.hostname = name + "-" + std::to_string(index);
    if (is_published) pod.full_name = pod.hostname + "." + subdomain + ".default.svc.cluster.local";
    for (const YAML::Node& word : container["command"]) pod.command.push_back(text_of(word));
    pod.variables = {{"HOSTNAME", pod.hostname}, {"JOB_COMPLETION_INDEX", std::to_string(index)}};
    for (const YAML::Node& variable : container["env"]) {
      pod.variables[text_of(variable["name"])] = value_of(variable, index, secret);
    }
  }
  return pods;
}

}  // namespace sennit::test
