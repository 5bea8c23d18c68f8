// The ABI only grows: the header and the library against abi.inc and ops.txt.
#include <fmt/ranges.h>

#include <fstream>
#include <regex>
#include <set>
#include <span>
#include <sstream>

#include "support/process.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

using Names = std::set<std::string>;

// A changed signature, value or layout stops the build.
#define FUNCTION(name, ...) static_assert(std::is_same_v<decltype(name), __VA_ARGS__>);
#define CONSTANT(name, value) static_assert((name) == (value));
#define STRUCT(name, size) static_assert(sizeof(name) == (size));
#define FIELD(name, field, offset, ...)             \
  static_assert(offsetof(name, field) == (offset)); \
  static_assert(std::is_same_v<decltype(std::declval<name>().field), __VA_ARGS__>);
#include "../data/abi.inc"

std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// The first group of each match.
Names Find(const std::string& pattern, const std::string& text) {
  const std::regex regex(pattern);
  Names names(std::sregex_token_iterator(text.begin(), text.end(), regex, 1), {});
  if (names.empty()) throw std::runtime_error("nothing matches " + pattern);
  return names;
}

Names Listed(const std::string& macro) {
  return Find("\n" + macro + R"(\((\w+),)", ReadFile(NDFORGE_TEST_DATA "/abi.inc"));
}

TEST(StabilityTest, TheLibraryExportsTheListedFunctionsAndNothingElse) {
  const std::string table =
      RunProgram({NDFORGE_NM, "--dynamic", "--defined-only", NDFORGE_LIBRARY});

  // The absolute symbols, of type A, are the names of symbol versions.
  EXPECT_THAT(Find(R"( [^A] ([^@\n]+))", table), testing::ContainerEq(Listed("FUNCTION")));
}

TEST(StabilityTest, EverythingInTheHeaderIsListed) {
  const std::string header = ReadFile(NDFORGE_HEADER);

  EXPECT_THAT(Find(R"(\nNDF_API [^(]*\b(\w+)\()", header),
              testing::ContainerEq(Listed("FUNCTION")));
  EXPECT_THAT(Find(R"((NDF_\w+) = \d)", header), testing::IsSubsetOf(Listed("CONSTANT")));
  EXPECT_THAT(Find(R"(;[^\n]*\n\} (NDF\w+);)", header), testing::ContainerEq(Listed("STRUCT")));
}

std::string SignatureOf(const NDFOpInfo& op) {
  constexpr std::array kTypes = {"bool",    "int",    "float",  "scalar", "choice",
                                 "ints",    "dtype",  "device", "array",  "generator",
                                 "operand", "arrays", "index",  "shard"};
  constexpr std::array kResults = {"array", "filled", "new", "optional", "none", "list"};
  std::vector<std::string> arguments;
  for (const NDFArgInfo* argument : std::span(op.args, op.num_args)) {
    const std::span choices(argument->choices, argument->num_choices);
    std::string text =
        fmt::format("{}: {}{}", argument->name, argument->is_written != 0 ? "written " : "",
                    kTypes.at(argument->type));
    if (!choices.empty()) text += fmt::format(" {}", fmt::join(choices, "|"));
    if (argument->default_value != nullptr) text += fmt::format(" = {}", argument->default_value);
    arguments.push_back(text);
  }
  return fmt::format("{}({}) -> {}", op.name, fmt::join(arguments, ", "), kResults.at(op.result));
}

TEST(StabilityTest, TheOpsHaveTheListedSignatures) {
  int count = 0;
  const NDFOpHandle* ops = nullptr;
  Check(NDFListOps(&count, &ops));
  Names signatures;
  for (const NDFOpHandle op : std::span(ops, count)) signatures.insert(SignatureOf(InfoOf(op)));

  for (const std::string& listed :
       Find("\n([a-z][^\n]+)", ReadFile(NDFORGE_TEST_DATA "/ops.txt"))) {
    const size_t arguments_end = listed.rfind(") -> ");
    // Later releases may append arguments.
    EXPECT_THAT(signatures,
                testing::Contains(AllOf(testing::StartsWith(listed.substr(0, arguments_end)),
                                        testing::EndsWith(listed.substr(arguments_end)))));
  }
}

}  // namespace
}  // namespace ndforge::test
