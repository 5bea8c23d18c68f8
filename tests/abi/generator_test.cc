// Generators: their state, their names, and the independence of their streams.
#include <set>
#include <thread>

#include "support/statistics.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(GeneratorDrawTest);

Array Normals(int count, const Generator& generator) {
  return Invoke("random.normal", {{"shape", count}, {"generator", generator}});
}

TEST(GeneratorTest, KeepsAllBitsOfItsState) {
  const Generator generator(UINT64_MAX, uint64_t{1} << 63);
  EXPECT_EQ(StateOf(generator), (State{UINT64_MAX, uint64_t{1} << 63}));

  Check(NDFGeneratorSetState(generator, 3, UINT64_MAX));
  EXPECT_EQ(StateOf(generator), (State{3, UINT64_MAX}));
}

TEST_P(GeneratorDrawTest, EveryCallTakesOneDrawEvenIfEmpty) {
  const Generator generator(5, 10);
  uint64_t draw = 10;

  for (const char* op : {"random.normal", "random.uniform", "init.normal", "init.uniform"}) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{100, 100}}) {
      Fill(op, shape, NDF_FLOAT32, {{"generator", generator}});
      EXPECT_EQ(StateOf(generator), (State{5, ++draw})) << op;
    }
  }
}

TEST_P(GeneratorDrawTest, ARestoredStateContinuesTheStream) {
  const Generator generator(9);
  Normals(3, generator);
  const State saved = StateOf(generator);
  const Array next = Normals(5, generator);

  Check(NDFGeneratorSetState(generator, saved.seed, saved.draw));

  EXPECT_THAT(Fill("random.normal", {5}, NDF_FLOAT32, {{"generator", generator}}),
              HasBytes(ToBytes(next)));
}

TEST(GeneratorTest, TheLastDrawIsRefused) {
  const Generator generator(1, UINT64_MAX - 1);
  Normals(1, generator);

  EXPECT_THAT(TryInvoke("random.normal", {{"generator", generator}}),
              FailsWith(NDF_INVALID_ARGUMENT, {"random.normal: ", "draw"}));
  EXPECT_EQ(StateOf(generator), (State{1, UINT64_MAX}));
}

TEST(GeneratorTest, MXRandomSeedSetsTheDefaultGenerator) {
  Check(MXRandomSeed(-1));
  EXPECT_EQ(StateOf(nullptr), (State{0xffffffff, 0}));

  EXPECT_THAT(Invoke("random.uniform", {{"shape", 9}}),
              HasBytes(reference::Uniform({0xffffffff, 0}, NDF_FLOAT32, 9)));
  EXPECT_EQ(StateOf(nullptr), (State{0xffffffff, 1}));
}

TEST(GeneratorTest, AnExplicitGeneratorLeavesTheDefaultAlone) {
  Check(NDFGeneratorSetState(nullptr, 11, 12));

  Normals(4, Generator(1));

  EXPECT_EQ(StateOf(nullptr), (State{11, 12}));
}

TEST(GeneratorTest, ANameGivesTheKnownSeedWhateverTheParentsDraw) {
  const Generator parent(42, 1000);

  EXPECT_EQ(StateOf(Generator(parent, "fc1.weight")), (State{0x32e909f90808cfb0, 0}));
  EXPECT_EQ(StateOf(parent), (State{42, 1000}));
}

// These reach blocks far beyond any array, and show all 32 bits of the first word.
TEST(GeneratorTest, NamedSeedsAreCurandsWords) {
  for (const uint64_t seed : {uint64_t{0}, uint64_t{1} << 63, UINT64_MAX}) {
    Check(NDFGeneratorSetState(nullptr, seed, 3));
    for (const char* name : {"", "a", "h.11.mlp.c_proj.weight", "权重", "données"}) {
      const State expected = {.seed = reference::NamedSeed(seed, name), .draw = 0};

      EXPECT_EQ(StateOf(Generator(Generator(seed), name)), expected) << name;
      EXPECT_EQ(StateOf(Generator(nullptr, name)), expected) << name;
    }
  }
}

TEST(GeneratorTest, EveryPartOfTheStateChangesTheStream) {
  const std::vector<State> states = {{1, 0}, {2, 0}, {1 + (1ULL << 32), 0}, {1 + (1ULL << 63), 0},
                                     {5, 1}, {6, 0}, {5, 1 + (1ULL << 32)}};
  std::set<Bytes> streams;
  for (const auto& [seed, draw] : states)
    streams.insert(ToBytes(Normals(4, Generator(seed, draw))));

  EXPECT_EQ(streams.size(), states.size());
}

TEST(GeneratorTest, NeighbouringStreamsAreUncorrelated) {
  constexpr int kCount = 1'000'000;
  constexpr int kMaxLag = 4;
  const Generator parent(3);
  const std::vector<std::pair<Generator, Generator>> neighbours = {
      {Generator(1), Generator(2)},
      {Generator(5, 1), Generator(6, 0)},
      {Generator(parent, "fc1.weight"), Generator(parent, "fc2.weight")},
      {parent, parent}};

  for (const auto& [first, second] : neighbours) {
    const Values x = ToValues(Normals(kCount + kMaxLag, first));
    const Values y = ToValues(Normals(kCount + kMaxLag, second));
    for (int lag = 0; lag <= kMaxLag; ++lag) {
      EXPECT_NEAR(Correlation({x.data(), kCount}, {&y[lag], kCount}), 0, 0.006) << lag;
      EXPECT_NEAR(Correlation({&x[lag], kCount}, {y.data(), kCount}), 0, 0.006) << -lag;
    }
  }
}

TEST(GeneratorTest, ConcurrentCallsEachGetTheirOwnDraw) {
  constexpr int kThreads = 4;
  constexpr int kCalls = 8000;
  const Generator generator(8);
  std::vector<Bytes> drawn(kCalls);

  std::vector<std::jthread> threads(kThreads);
  for (int t = 0; t < kThreads; ++t) {
    threads[t] = std::jthread([&, t] {
      for (int i = t; i < kCalls; i += kThreads) drawn[i] = ToBytes(Normals(4, generator));
    });
  }
  threads.clear();

  std::set<Bytes> expected;
  for (uint64_t draw = 0; draw < kCalls; ++draw) {
    expected.insert(reference::Normal({8, draw}, NDF_FLOAT32, 4));
  }
  EXPECT_TRUE(std::set(drawn.begin(), drawn.end()) == expected);
  EXPECT_EQ(StateOf(generator), (State{8, kCalls}));
}

}  // namespace
}  // namespace ndforge::test
