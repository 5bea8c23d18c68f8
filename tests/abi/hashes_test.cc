// The table of seeded hashes that every language reproduces.
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(HashesTest);

struct Row {
  std::string text;
  uint64_t seed = 0;
  std::string op;
  NDFDType dtype = NDF_FLOAT32;
  Shape shape;
  std::map<std::string, std::string> params;
  std::string sha256;
};

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text == "-" ? "" : text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Row ParseRow(const std::string& line) {
  const std::vector<std::string> fields = Split(line, '\t');
  Row row;
  row.text = line;
  row.seed = std::stoull(fields.at(0));
  row.op = fields.at(1);
  row.dtype = DTypeNamed(fields.at(2));
  for (const std::string& size : Split(fields.at(3), ',')) row.shape.push_back(std::stoll(size));
  for (const std::string& param : Split(fields.at(4), ' ')) {
    row.params.emplace(Split(param, '=').at(0), Split(param, '=').at(1));
  }
  row.sha256 = fields.at(5);
  return row;
}

std::vector<Row> ReadTable() {
  std::ifstream file(NDFORGE_TEST_DATA "/hashes.tsv");
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('#') && !line.starts_with("seed\t")) rows.push_back(ParseRow(line));
  }
  if (rows.empty()) throw std::runtime_error("hashes.tsv has no rows");
  return rows;
}

// The Python tests hold these to SciPy, to PyTorch's formulas and to the specification.
bool IsCheckedInPython(const Row& row) {
  static const std::set<std::string> ops = {
      "random.truncated_normal", "random.randint",        "random.bernoulli", "random.exponential",
      "random.lognormal",        "random.gamma",          "random.poisson",   "random.bits",
      "random.permutation",      "init.truncated_normal", "init.kaiming",     "init.lecun",
      "init.variance_scaling",   "init.identity",         "init.dirac",       "init.lstm_bias"};
  return ops.contains(row.op) || row.dtype == NDF_COMPLEX64 || row.dtype == NDF_COMPLEX128;
}

// Gives nothing for float64 normals, which the reference defines only to within a tolerance.
std::optional<Bytes> ReferenceBytes(const Row& row) {
  const int64_t count = CountOf(row.shape);
  const auto text = [&](const std::string& key, const std::string& fallback) {
    return row.params.contains(key) ? row.params.at(key) : fallback;
  };
  const auto number = [&](const std::string& key, double fallback) {
    return row.params.contains(key) ? std::stod(row.params.at(key)) : fallback;
  };
  const auto uniform = [&](double low, double high) {
    return reference::Uniform({.seed = row.seed}, row.dtype, count, low, high);
  };
  const auto normal = [&](double loc, double scale) -> std::optional<Bytes> {
    if (row.dtype == NDF_FLOAT64) return std::nullopt;
    return reference::Normal({.seed = row.seed}, row.dtype, count, loc, scale);
  };

  if (row.op == "random.uniform") return uniform(number("low", 0), number("high", 1));
  if (row.op == "random.normal") return normal(number("loc", 0), number("scale", 1));
  if (row.op == "init.uniform") return uniform(number("low", -0.07), number("high", 0.07));
  if (row.op == "init.normal") return normal(number("loc", 0), number("scale", 0.01));
  if (row.op == "init.zeros") return Encode(row.dtype, Values(count, 0));
  if (row.op == "init.ones") return Encode(row.dtype, Values(count, 1));
  if (row.op == "init.constant") return Encode(row.dtype, Values(count, number("value", kNaN)));
  if (row.op == "init.loc_bias") return Encode(row.dtype, {1, 0, 0, 0, 1, 0});
  if (row.op == "init.bilinear") return Encode(row.dtype, reference::Bilinear(row.shape));
  if (row.op != "init.xavier") throw std::invalid_argument("the reference lacks " + row.op);
  const double scale =
      reference::XavierScale(row.shape, text("factor_type", "avg"), number("magnitude", 3));
  return text("rnd_type", "uniform") == "uniform" ? uniform(-scale, scale) : normal(0, scale);
}

TEST_P(HashesTest, ReproducesEveryRow) {
  for (const Row& row : ReadTable()) {
    Arguments arguments = {{"generator", Generator(row.seed)}};
    for (const auto& [key, value] : row.params) arguments.push_back({key, value});

    EXPECT_EQ(Sha256(ToBytes(Fill(row.op, row.shape, row.dtype, arguments))), row.sha256)
        << row.text;
  }
}

TEST(HashTableTest, AgreesWithTheReference) {
  for (const Row& row : ReadTable()) {
    if (IsCheckedInPython(row)) continue;
    const std::optional<Bytes> expected = ReferenceBytes(row);
    if (!expected) continue;

    EXPECT_EQ(Sha256(*expected), row.sha256) << row.text;
  }
}

}  // namespace
}  // namespace ndforge::test
