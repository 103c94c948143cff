#include <pugixml.hpp>

#include "topology/command/output.h"

namespace sennit::topo::command_tests {
namespace {

struct Picture {
  std::vector<std::string> texts;
  size_t gpu_dots = 0;
  size_t arcs = 0;
};

// Also expects each text to be anchored on the page.
void read_elements(pugi::xml_node parent, double x, double y, Picture& picture) {
  const pugi::xml_node page = parent.root().child("svg");
  for (const pugi::xml_node element : parent.children()) {
    const std::string name = element.name();
    if (name == "g") {
      double across = 0, down = 0;
      EXPECT_EQ(std::sscanf(element.attribute("transform").value(), "translate(%lf %lf)", &across, &down), 2);
      read_elements(element, x + across, y + down, picture);
    } else if (name == "text") {
      picture.texts.emplace_back(element.child_value());
      const double left = x + element.attribute("x").as_double(), top = y + element.attribute("y").as_double();
      EXPECT_TRUE(left > 0 && left < page.attribute("width").as_double() && top > 0 &&
                  top < page.attribute("height").as_double())
          << picture.texts.back();
    }
    picture.gpu_dots += name == "circle";
    picture.arcs += std::string_view(element.attribute("d").value()).find('A') != std::string_view::npos;
  }
}

Picture picture_of(const Machine& machine, const std::string& flags = "") {
  const std::string svg = output_of(topo_on(machine, flags + " --svg it.svg >/dev/null && cat it.svg"));
  pugi::xml_document document;
  EXPECT_TRUE(document.load_string(svg.c_str()));
  EXPECT_THAT(svg, testing::Not(testing::AnyOf(testing::HasSubstr("nan"), testing::HasSubstr("\"inf"),
                                               testing::HasSubstr("& "))));
  Picture picture;
  read_elements(document.child("svg"), 0, 0, picture);
  return picture;
}

TEST(TopoPicture, ShowsEveryDeviceLinkAndRing) {
  const Picture dgx1 = picture_of(fixture_machine("dgx1.xml"));
  EXPECT_THAT(dgx1.texts,
              testing::IsSupersetOf({"CPU0", "CPU1", "GPU0", "GPU7", "mlx5_0", "mlx5_3", "Gen3 x16", "100 Gb/s"}));
  EXPECT_EQ(dgx1.arcs, 16U);  // each of eight GPUs has four neighbours
  const size_t rings =
      std::stoul(output_of("sennit topo " + test::fixture("dgx1.xml") + " --json | grep -o '\"order\"' | wc -l"));
  EXPECT_EQ(dgx1.gpu_dots, 8 * rings);

  const Picture switched = picture_of(fixture_machine("nvswitch.xml"), "--nodes 2");
  EXPECT_THAT(switched.texts, testing::IsSupersetOf({"NVSwitch", "18 links", "network", "mlx5_7", "mlx5_7"}));
  // Those links make 450 GB/s before headers.
  EXPECT_THAT(switched.texts, testing::Contains(testing::MatchesRegex("(3[0-9]|4[0-4])[0-9] GB/s")).Times(8));
}

TEST(TopoPicture, SurvivesMarkupInNamesAndMachinesWithLittleToDraw) {
  Machine machine = fixture_machine("two-rail.xml");
  machine.name = "</svg> & <b>";
  node_called(machine, "mlx5_1").ports[0] = {"a<b", 1, 25, LinkLayer::kInfiniband, Answer::kYes, true};
  EXPECT_THAT(picture_of(machine, "--gpus 3").texts,
              testing::AllOf(testing::IsSupersetOf({"</svg> & <b>", "a<b", "Warnings"}),
                             testing::Contains(testing::StartsWith("a<b: the port is down"))));
  machine.nodes.resize(1);
  machine.links.clear();
  EXPECT_THAT(picture_of(machine).texts, testing::Contains("CPU0"));
}

}  // namespace
}  // namespace sennit::topo::command_tests
