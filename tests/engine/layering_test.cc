#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace {

namespace fs = std::filesystem;

// A folder may include itself and folders of a lower number.
const std::map<std::string, int> kLayers = {
    {"base", 0},  {"kernels", 1}, {"backend", 2},  {"cpu", 3},      {"cuda", 3},
    {"core", 4},  {"launch", 5},  {"autograd", 6}, {"registry", 7}, {"ops", 8},
    {"model", 9}, {"io", 10},     {"mxnet", 11},   {"c_api", 12},
};

// Calls visit(folder, line) for each line of the engine's source.
template <class Visit>
void ForEachLine(const Visit& visit) {
  for (const auto& entry : fs::recursive_directory_iterator(NDFORGE_SOURCE_DIR)) {
    const std::string folder = *entry.path().lexically_relative(NDFORGE_SOURCE_DIR).begin();
    SCOPED_TRACE(entry.path().string());
    std::ifstream file(entry.path());
    for (std::string line; entry.is_regular_file() && std::getline(file, line);)
      visit(folder, line);
  }
}

TEST(LayeringTest, IncludesPointDown) {
  constexpr std::string_view kDirective = "#include \"";
  int checked = 0;
  ForEachLine([&](const std::string& folder, const std::string& line) {
    if (!line.starts_with(kDirective)) return;
    if (line.ends_with("\"c_api.h\"") || line.ends_with("\"c_api_mxnet.h\"")) return;
    const std::string included = line.substr(kDirective.size(), line.find('/') - kDirective.size());
    SCOPED_TRACE(line);
    EXPECT_TRUE(included == folder || kLayers.at(included) < kLayers.at(folder));
    EXPECT_TRUE(included != "cuda" || folder == "cuda") << "CUDA is a separate library";
    const bool is_for_any_device = folder == "autograd" || folder == "registry" ||
                                   folder == "ops" || folder == "model" || folder == "mxnet";
    EXPECT_FALSE(included == "cpu" && is_for_any_device);
    ++checked;
  });
  EXPECT_GT(checked, 100);
}

TEST(LayeringTest, OnlyLaunchGivesABackendWork) {
  int found = 0;
  ForEachLine([&](const std::string& folder, const std::string& line) {
    if (line.find("BackendFor(") == std::string::npos) return;
    EXPECT_TRUE(folder == "launch" || folder == "core") << line;  // `core` allocates and waits.
    ++found;
  });
  EXPECT_GT(found, 0);
}

}  // namespace
