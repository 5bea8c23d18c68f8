#include "support/matchers.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

namespace ndforge::test {
namespace {

// Matches where `find_fault` gives an empty string, and otherwise reports that string.
template <class T>
class FaultMatcher : public testing::MatcherInterface<T> {
 public:
  FaultMatcher(std::string description, std::function<std::string(T)> find_fault)
      : description_(std::move(description)), find_fault_(std::move(find_fault)) {}

  bool MatchAndExplain(T actual, testing::MatchResultListener* listener) const override {
    const std::string fault = find_fault_(actual);
    *listener << fault;
    return fault.empty();
  }

  void DescribeTo(std::ostream* out) const override { *out << description_; }

 private:
  std::string description_;
  std::function<std::string(T)> find_fault_;
};

std::string FirstDifference(const Array& array, const Bytes& expected) {
  const Bytes actual = ToBytes(array);
  if (actual == expected) return "";
  if (actual.size() != expected.size()) {
    return fmt::format("which has {} bytes instead of {}", actual.size(), expected.size());
  }
  const NDFDType dtype = array.dtype();
  const size_t i = (std::ranges::mismatch(actual, expected).in1 - actual.begin()) / SizeOf(dtype);
  return fmt::format("whose {} element {} is {} instead of {}", NameOf(dtype), i,
                     Decode(dtype, actual)[i], Decode(dtype, expected)[i]);
}

}  // namespace

testing::Matcher<int> FailsWith(NDFErrorKind kind, const std::vector<std::string>& phrases) {
  return testing::MakeMatcher(new FaultMatcher<int>(
      fmt::format("fails with kind {} and mentions {}", static_cast<int>(kind),
                  testing::PrintToString(phrases)),
      [=](int status) -> std::string {
        if (status != -1) return "which is not a failure";
        const std::string_view message = MXGetLastError();
        const auto is_mentioned = [&](const std::string& phrase) {
          return message.find(phrase) != std::string_view::npos;
        };
        if (NDFGetLastErrorKind() == kind && std::ranges::all_of(phrases, is_mentioned)) return "";
        return fmt::format("with kind {} and message \"{}\"", NDFGetLastErrorKind(), message);
      }));
}

testing::Matcher<const Array&> HasBytes(Bytes expected) {
  return testing::MakeMatcher(new FaultMatcher<const Array&>(
      "has the expected bytes",
      [bytes = std::move(expected)](const Array& array) { return FirstDifference(array, bytes); }));
}

testing::Matcher<const Array&> HasValues(Values expected) {
  std::string description = "has the values " + testing::PrintToString(expected);
  return testing::MakeMatcher(new FaultMatcher<const Array&>(
      std::move(description), [values = std::move(expected)](const Array& array) {
        return FirstDifference(array, Encode(array.dtype(), values));
      }));
}

testing::Matcher<const Array&> IsArray(const Shape& shape, NDFDType dtype, NDFDevice device) {
  return testing::AllOf(testing::Property("shape", &Array::shape, shape),
                        testing::Property("dtype", &Array::dtype, dtype),
                        testing::Property("device", &Array::device, device));
}

}  // namespace ndforge::test
