// What a process sets up once: the pool's threads, and a product's workspace. Each fault gets a
// process that has done neither.
#include <set>

#include "support/process.h"
#include "trials.h"

namespace ndforge::test {
namespace {

// Gives what each of two attempts wrote, or its kind of error. Only the first meets the fault.
std::string MultiplyTwice(Fault fault, int delay, const Shape& sizes) {
  Check(NDFSetNumThreads(1));
  const Array a = Filled(2, {sizes[0], sizes[1]});
  const Array b = Filled(3, {sizes[1], sizes[2]});
  const Array c = Filled(0, {sizes[0], sizes[2]});
  const NDFOpHandle op = OpNamed("linalg.matmul");
  const std::vector<NDFValue> args = InOrder(op, {{"a", a}, {"b", b}});
  std::string story;
  for (const bool is_first : {true, false}) {
    Check(NDFSetNumThreads(4));
    NDArrayHandle out = c;
    if (is_first) StartFault(fault, delay, true);
    const int status = NDFOpInvoke(op, args.data(), 2, &out);
    if (is_first && !StopFault()) return "no fault";
    if (status != 0) story += NDFGetLastErrorKind() == NDF_OUT_OF_MEMORY ? "refused " : "failed ";
    const auto [least, greatest] = std::ranges::minmax(ToValues(c));
    story += least == greatest ? fmt::format("{} ", least) : "mixed ";
  }
  return story;
}

std::set<std::string> StoriesOf(Fault fault, const Shape& sizes) {
  std::set<std::string> stories;
  for (int delay = 0;; ++delay) {
    const std::string story = InForkedChild([&] { return MultiplyTwice(fault, delay, sizes); });
    if (story == "no fault") return stories;
    stories.insert(story);
  }
}

TEST(FirstUseTest, AProductIsWholeWhicheverThreadCannotStart) {
  EXPECT_THAT(StoriesOf(Fault::kThreadCreation, {512, 100, 512}), ElementsAre("600 600 "));
}

TEST(FirstUseTest, AProductIsWholeOrRefusedWhicheverAllocationFails) {
  EXPECT_THAT(StoriesOf(Fault::kAllocation, {512, 100, 512}),
              ElementsAre("600 600 ", "refused 0 600 "));
  // A small product runs on one thread.
  EXPECT_THAT(StoriesOf(Fault::kAllocation, {20, 100, 19}),
              AllOf(testing::Contains("refused 0 600 "),
                    testing::IsSubsetOf({"600 600 ", "refused 0 600 "})));
}

}  // namespace
}  // namespace ndforge::test
