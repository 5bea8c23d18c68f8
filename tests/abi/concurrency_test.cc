// Many threads at once, on what the header says that they may share.
#include <unistd.h>

#include <algorithm>
#include <barrier>
#include <filesystem>
#include <mutex>
#include <thread>

#include "support/process.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

constexpr int kThreads = 16;
constexpr int kRounds = 20;

// Calls work(thread) kRounds times on each of kThreads threads, which start together.
void Race(const std::function<void(int)>& work) {
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      for (int round = 0; round < kRounds; ++round) EXPECT_NO_THROW(work(thread));
    });
  }
}

TEST(ConcurrencyTest, EveryDrawOfASharedGeneratorIsUsedExactlyOnce) {
  const Generator generator(42);
  const Array loc = Filled(0, {8});
  std::mutex mutex;
  std::vector<Bytes> drawn;

  Race([&](int thread) {
    const Value mean = thread % 2 == 0 ? Value(loc) : Value(0.0);
    Bytes bytes =
        ToBytes(Invoke("random.normal", {{"loc", mean}, {"shape", 8}, {"generator", generator}}));
    const std::scoped_lock lock(mutex);
    drawn.push_back(std::move(bytes));
  });

  std::vector<Bytes> expected;
  expected.reserve(drawn.size());
  for (uint64_t draw = 0; draw < kThreads * kRounds; ++draw) {
    expected.push_back(reference::Normal({.seed = 42, .draw = draw}, NDF_FLOAT32, 8));
  }
  std::ranges::sort(drawn);
  std::ranges::sort(expected);
  EXPECT_EQ(drawn, expected);
  EXPECT_EQ(StateOf(generator).draw, kThreads * kRounds);
}

TEST(ConcurrencyTest, ThreadsShareInputsAndThePool) {
  Check(NDFSetNumThreads(3));
  const Array x = Filled(2, {300, 300});
  const Array narrow = Slice(x, 1, 0, 30);

  Race([&](int /*thread*/) {
    const Array powers = Invoke("math.pow", {{"x1", Transpose(x)}, {"x2", x}});
    const Array product = Invoke("linalg.matmul", {{"a", powers}, {"b", narrow}});
    EXPECT_THAT(Invoke("math.mean", {{"x", product}}), HasValues({2400}));
  });
}

TEST(ConcurrencyTest, ThreadsWriteTheirOwnPartsOfOneArray) {
  const Array whole = Filled(0, {kThreads, 3}, NDF_INT8);

  Race([&](int thread) {
    const Array part = Slice(whole, 0, thread, thread + 1);
    Invoke("math.add", {{"x1", part}, {"x2", 1}}, part);
  });

  EXPECT_THAT(ToValues(whole), Each(kRounds));
}

TEST(ConcurrencyTest, BackwardPassesAddUpInASharedLeaf) {
  const Array weight = AsLeaf(Filled(3, {4}));
  const Array shared = Invoke("math.square", {{"x", weight}});

  Race(
      [&](int /*thread*/) { Check(NDFBackward(Invoke("math.sum", {{"x", shared}}), nullptr, 1)); });

  EXPECT_THAT(ToValues(GetArray(MXNDArrayGetGrad, weight)), Each(6 * kThreads * kRounds));
}

TEST(ConcurrencyTest, StepsOfOneOptimizerTakeTurns) {
  const Array weight = Filled(0, {100});
  const Array grad = Filled(-1, {100});
  const std::array handles = {weight.get(), grad.get()};
  const Owned<NDFOptimizer, NDFOptimizerFree> sgd(Get<NDFOptimizerHandle>(NDFOptimizerCreate));
  const NDFValue lr = {NDF_VALUE_FLOAT, 0, {.real = 1}};
  Check(NDFOptimizerAddGroup(sgd, OpNamed("optim.sgd"), &lr, 1, 1, nullptr, handles.data()));

  Race([&](int /*thread*/) { Check(NDFOptimizerStep(sgd, 1, nullptr, &handles[1])); });

  EXPECT_THAT(ToValues(weight), Each(kThreads * kRounds));
}

TEST(ConcurrencyTest, APlanGrowsWhileThreadsMaterializeIt) {
  const Owned<NDFPlan, NDFPlanFree> plan(Get<NDFPlanHandle>(NDFPlanCreate, 7));
  Check(NDFPlanAddRule(plan, "*", "init.ones", 0, nullptr, nullptr));
  std::atomic<int> count = 0;

  Race([&](int /*thread*/) {
    const std::string name = std::to_string(count++);
    const char* text = name.c_str();
    const Array x = Filled(0, {});
    NDArrayHandle handle = x;
    Check(NDFPlanDeclare(plan, text, nullptr, 0, -1));
    Check(NDFPlanMaterialize(plan, 1, &text, &handle, nullptr, nullptr, nullptr));
    EXPECT_THAT(x, HasValues({1}));
  });
}

TEST(ConcurrencyTest, AFileIsAlwaysWholeWhileThreadsSaveAndLoadIt) {
  const std::string path = testing::TempDir() + fmt::format("ndforge-{}.npy", getpid());
  const auto save = [&](int value) {
    const Array x = Filled(value, {5000});
    NDArrayHandle handle = x;
    Check(NDFCheckpointSave(path.c_str(), 1, nullptr, &handle, 0, nullptr, nullptr));
  };
  save(0);

  Race([&](int thread) {
    if (thread < 2) return save(thread);
    const Owned<NDFCheckpoint, NDFCheckpointFree> file(
        Get<NDFCheckpointHandle>(NDFCheckpointOpen, path.c_str()));
    const char* name = "arr_0";
    const Values values = ToValues(GetArray(NDFCheckpointRead, file, 1, &name, kCpu));
    EXPECT_EQ(std::ranges::count(values, values[0]), 5000);
  });
  std::filesystem::remove(path);
}

// As finalizers do.
TEST(ConcurrencyTest, TheLastViewMayBeFreedOnAnyThread) {
  std::mutex mutex;
  Array latest = Iota({4000});

  Race([&](int /*thread*/) {
    Array fresh = AsLeaf(Iota({4000}));
    const Array result = Invoke("math.exp", {{"x", Slice(fresh, 0, 0, 1)}});
    {
      const std::scoped_lock lock(mutex);
      std::swap(fresh, latest);
    }
    EXPECT_THAT(Slice(fresh, 0, 3999, 4000), HasValues({3999}));
    EXPECT_THAT(result, HasValues({1}));
  });
}

// Between them these hold every lock that the library has.
double Exercise() {
  const Array weight = AsLeaf(Filled(1, {100, 100}));
  const Array product = Invoke("linalg.matmul", {{"a", weight}, {"b", weight}});
  Check(MXNDArrayCallDLPackDeleter(Get<DLManagedTensor*>(MXNDArrayToDLPack, weight)));
  Check(NDFBackward(Invoke("math.sum", {{"x", product}}), nullptr, 0));
  Invoke("random.normal", {{"shape", 1 << 15}});
  return ToValues(GetArray(MXNDArrayGetGrad, weight))[0];
}

TEST(ForkUnderLoadTest, AChildCanUseAllThatOtherThreadsWereUsing) {
  Check(NDFSetNumThreads(2));
  std::vector<std::jthread> load(4);
  for (std::jthread& thread : load) {
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) Exercise();
    });
  }

  for (int i = 0; i < kRounds; ++i) {
    ASSERT_EQ(InForkedChild([] { return fmt::format("{}", Exercise()); }), "200");
  }
}

TEST(ForkUnderLoadTest, AChildIsRefusedAnOptimizerThatWasHalfwayThroughAStep) {
  const Array weight = Filled(0, {1 << 15});
  const std::array handles = {weight.get()};
  const Owned<NDFOptimizer, NDFOptimizerFree> sgd(Get<NDFOptimizerHandle>(NDFOptimizerCreate));
  Check(NDFOptimizerAddGroup(sgd, OpNamed("optim.sgd"), nullptr, 0, 1, nullptr, handles.data()));
  const auto step = [&] { return NDFOptimizerStep(sgd, 1, nullptr, handles.data()); };
  static std::atomic<bool> is_paused;
  static std::atomic<bool> may_go_on;
  is_paused = may_go_on = false;
  Check(NDFSetLongCallHook([] {
    is_paused = true;
    while (!may_go_on) std::this_thread::yield();
  }));

  const std::jthread stepper([&] { EXPECT_EQ(step(), 0); });
  while (!is_paused) std::this_thread::yield();
  Check(NDFSetLongCallHook(nullptr));
  const std::string in_child = InForkedChild([&] { return step() != 0 ? MXGetLastError() : ""; });
  may_go_on = true;

  EXPECT_THAT(in_child, HasSubstr("when the process forked"));
}

[[noreturn]] void ExitUnderLoad() {
  static std::atomic<int> rounds = 0;
  for (int i = 0; i < 4; ++i) {
    std::thread([] {
      for (;; ++rounds) Exercise();
    }).detach();
  }
  const Array live = Iota({2});
  while (rounds < 8) std::this_thread::yield();
  std::exit(live.size() == 2 ? EXIT_SUCCESS : EXIT_FAILURE);
}

TEST(ExitTest, AProcessMayExitWithLiveArraysAndThreadsInsideCalls) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, and not a fork of this one.

  for (int i = 0; i < 5; ++i) EXPECT_EXIT(ExitUnderLoad(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace ndforge::test
