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

TEST(LayeringTest, IncludesPointDown) {
  constexpr std::string_view kDirective = "#include \"";
  int checked = 0;
  for (const auto& entry : fs::recursive_directory_iterator(NDFORGE_SOURCE_DIR)) {
    const std::string folder = *entry.path().lexically_relative(NDFORGE_SOURCE_DIR).begin();
    std::ifstream file(entry.path());
    for (std::string line; entry.is_regular_file() && std::getline(file, line);) {
      const size_t slash = line.find('/');
      if (!line.starts_with(kDirective)) continue;
      if (line.ends_with("\"c_api.h\"") || line.ends_with("\"c_api_mxnet.h\"")) continue;
      const std::string included = line.substr(kDirective.size(), slash - kDirective.size());
      SCOPED_TRACE(entry.path().string() + ": " + line);
      EXPECT_TRUE(included == folder || kLayers.at(included) < kLayers.at(folder));
      EXPECT_TRUE(included != "cuda" || folder == "cuda") << "CUDA is a separate library";
      ++checked;
    }
  }
  EXPECT_GT(checked, 100);
}

}  // namespace
