// Holds every op and its gradient to a table of hashes.
//
//   same_bits TABLE cpu|cuda   Checks each row, and that each op has one.
//   same_bits TABLE add        Gives new ops a row, and fills in the hashes that rows lack.

#include <fstream>
#include <iostream>
#include <set>

#include "call.h"

namespace ndforge::test {
namespace {

// Their contents are undefined.
const std::set<std::string> kExceptions = {"array.empty", "array.empty_like"};

enum Column : uint8_t { kOp, kDevices, kDTypes, kArguments, kResults, kGradients };

std::set<std::string> OpsWithoutRow(const std::vector<std::string>& lines) {
  int count = 0;
  const NDFOpHandle* ops = nullptr;
  ndf::Check(NDFListOps(&count, &ops));
  std::set<std::string> names;
  for (NDFOpHandle op : std::span(ops, count)) names.insert(ndf::Op(op).info().name);
  for (const std::string& name : kExceptions) names.erase(name);
  for (const std::string& line : lines) names.erase(line.substr(0, line.find('\t')));
  return names;
}

std::string Hashes(const std::vector<std::string>& row, NDFDevice device) try {
  const auto [results, gradients] =
      HashesOf(row.at(kOp), row.at(kDTypes), row.at(kArguments), device);
  return results + '\t' + gradients;
} catch (const std::exception& error) {
  throw std::runtime_error(row.at(kOp) + ' ' + row.at(kArguments) + ": " + error.what());
}

void AddHashes(const char* path, std::vector<std::string> lines) {
  for (const std::string& op : OpsWithoutRow(lines)) lines.push_back(op + "\tall\tall\t-");
  for (std::string& line : lines) {
    const std::vector<std::string> row = Split(line, '\t');
    if (!line.starts_with('#') && row.size() == kResults) line += '\t' + Hashes(row, ndf::kCpu);
  }
  std::ofstream file(path);
  for (const std::string& line : lines) file << line << '\n';
}

int CountFailures(const std::vector<std::string>& lines, NDFDevice device) {
  int failures = 0;
  for (const std::string& op : OpsWithoutRow(lines)) {
    std::cout << op << " has no row; run ./dev docs\n";
    ++failures;
  }
  for (const std::string& line : lines) {
    const std::vector<std::string> row = Split(line, '\t');
    if (line.starts_with('#') || (device.type != NDF_CPU && row.at(kDevices) == "cpu")) continue;
    const std::string found = Hashes(row, device);
    if (found == row.at(kResults) + '\t' + row.at(kGradients)) continue;
    std::cout << line << "\n  now gives " << found << '\n';
    ++failures;
  }
  return failures;
}

}  // namespace
}  // namespace ndforge::test

int main(int argc, char** argv) try {
  using namespace ndforge::test;
  if (argc != 3) throw std::invalid_argument("usage: same_bits TABLE cpu|cuda|add");
  std::vector<std::string> lines;
  std::ifstream file(argv[1]);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  if (lines.empty()) throw std::invalid_argument("the table is missing or empty");
  const std::string_view mode = argv[2];
  if (mode == "add") {
    AddHashes(argv[1], lines);
    return EXIT_SUCCESS;
  }
  const int failures = CountFailures(lines, {mode == "cuda" ? NDF_CUDA : NDF_CPU, 0});
  std::cout << failures << " failures\n";
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return EXIT_FAILURE;
}
