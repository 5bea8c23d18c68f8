// A draw depends on the generator's state and on nothing else.

#include "support/float_mode.h"
#include "support/process.h"
#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(SameBitsTest);

Array DrawInto(const Array& out, const std::string& op, const Arguments& arguments = {}) {
  return Invoke(op, arguments + Arguments{{"generator", Generator(7)}}, out);
}

template <class Body>
void ForEachSamplerAndDType(Body body) {
  for (const char* op : kSamplers) {
    for (const NDFDType dtype : kFloatDTypes) {
      SCOPED_TRACE(fmt::format("{} in {}", op, NameOf(dtype)));
      body(op, dtype);
    }
  }
}

TEST(SameBitsAcrossBackendsTest, EveryInstructionSetAndDeviceAgrees) {
  const Shape shape = {1 << 22};
  ForEachSamplerAndDType([&](const char* op, NDFDType dtype) {
    const auto expected = HasBytes(ToBytes(DrawInto(Empty(shape, dtype), op)));

    for (const Backend& backend : Backends()) {
      Check(NDFSetSimdLevel(backend.simd_cap));
      EXPECT_THAT(DrawInto(Empty(shape, dtype, backend.device), op), expected) << backend.name;
    }
  });
}

// The short draw needs one CUDA block, and the long one many.
TEST(SameBitsAcrossBackendsTest, EveryDeviceOrdinalAndGridAgrees) {
  ForEachSamplerAndDType([](const char* op, NDFDType dtype) {
    for (const int64_t count : {9, 100003}) {
      const auto expected = HasBytes(ToBytes(DrawInto(Empty({count}, dtype), op)));

      for (const NDFDevice device : Devices()) {
        EXPECT_THAT(DrawInto(Empty({count}, dtype, device), op), expected) << device.id;
      }
    }
  });
}

TEST(SameBitsAcrossThreadsTest, AnyThreadCountAgrees) {
  ForEachSamplerAndDType([](const char* op, NDFDType dtype) {
    Check(NDFSetNumThreads(1));
    const auto expected = HasBytes(ToBytes(DrawInto(Empty({1021, 1031}, dtype), op)));

    for (const int threads : {2, 3, 7, 16}) {
      Check(NDFSetNumThreads(threads));
      EXPECT_THAT(DrawInto(Filled(0, {1021, 1031}, dtype), op), expected) << threads;
      EXPECT_THAT(DrawInto(Transpose(Empty({1031, 1021}, dtype)), op), expected) << threads;
    }
  });
}

TEST_P(SameBitsTest, AnyLayoutGetsTheSameElements) {
  ForEachSamplerAndDType([](const char* op, NDFDType dtype) {
    const auto expected = HasBytes(ToBytes(DrawInto(Empty({10, 20}, dtype), op)));
    const auto blank = [&](const Shape& shape) { return Filled(0, shape, dtype, device()); };
    const Array misaligned =
        Invoke("array.reshape", {{"x", Slice(blank({201}), 0, 1, 201)}, {"shape", Shape{10, 20}}});

    EXPECT_THAT(DrawInto(blank({10, 20}), op), expected);
    EXPECT_THAT(DrawInto(Transpose(blank({20, 10})), op), expected);
    EXPECT_THAT(DrawInto(Slice(blank({10, 40}), 1, 0, 40, 2), op), expected);
    EXPECT_THAT(DrawInto(Slice(blank({10, 23}), 1, 2, 22), op), expected);
    EXPECT_THAT(DrawInto(Slice(blank({10, 20}), 1, "None", "None", -1), op), expected);
    EXPECT_THAT(DrawInto(misaligned, op), expected);
  });
}

TEST_P(SameBitsTest, LongRowsOfAViewContinueTheStream) {
  ForEachSamplerAndDType([](const char* op, NDFDType dtype) {
    const Array rows = Slice(Empty({3, 5, 4100}, dtype, device()), 2, 1, 4100);

    EXPECT_THAT(DrawInto(rows, op), HasBytes(ToBytes(DrawInto(Empty(rows.shape(), dtype), op))));
  });
}

TEST_P(SameBitsTest, MemoryBetweenASlicesElementsIsUntouched) {
  ForEachSamplerAndDType([](const char* op, NDFDType dtype) {
    const Array whole = Filled(-9, {10, 40}, dtype, device());

    DrawInto(Slice(whole, 1, 0, 40, 2), op);

    EXPECT_THAT(Slice(whole, 1, 1, 40, 2), HasValues(Values(200, -9)));
  });
}

TEST_P(SameBitsTest, AShortDrawIsAPrefixOfALongOneAndStopsAtItsEnd) {
  ForEachSamplerAndDType([](const char* op, NDFDType dtype) {
    const Values longer = ToValues(DrawInto(Empty({1000}, dtype), op));
    EXPECT_THAT(DrawInto(Empty({}, dtype, device()), op), HasValues({longer[0]}));

    for (int count = 0; count <= 70; ++count) {
      const Array padded = Filled(-9, {128}, dtype, device());
      DrawInto(Slice(padded, 0, 0, count), op);

      Values expected(longer.begin(), longer.begin() + count);
      expected.resize(128, -9);
      EXPECT_THAT(padded, HasValues(expected)) << count;
    }
  });
}

// Draws whose parsing, parameters or results a changed floating-point mode would disturb.
std::string HashOfDelicateDraws(NDFDevice device) {
  const std::vector<std::pair<std::string, Arguments>> draws = {
      {"random.normal", {{"loc", "0.3"}, {"scale", "0.7"}}},
      {"random.normal", {{"scale", 1e-39}}},
      {"random.uniform", {{"low", -0.7}, {"high", "0.7"}}},
      {"random.uniform", {{"high", 1e-39}}},
      {"init.xavier", {{"magnitude", 2.2}}}};
  std::string hashes;
  for (const auto& [op, arguments] : draws) {
    for (const NDFDType dtype : kFloatDTypes) {
      hashes += Sha256(ToBytes(DrawInto(Empty({13, 1009}, dtype, device), op, arguments)));
    }
  }
  return hashes;
}

TEST_P(SameBitsTest, TheCallersFloatModeIsIgnoredAndKept) {
  const std::string expected = HashOfDelicateDraws(device());

  for (const unsigned change : {kFlushToZero, kRoundUpward}) {
    SetFloatMode(kDefaultFloatMode | change);
    const std::string actual = HashOfDelicateDraws(device());
    const unsigned mode_after_success = FloatMode();
    TryInvoke("random.normal", {{"scale", -1.0}});
    const unsigned mode_after_failure = FloatMode();
    SetFloatMode(kDefaultFloatMode);

    EXPECT_EQ(actual, expected);
    EXPECT_EQ(mode_after_success, kDefaultFloatMode | change);
    EXPECT_EQ(mode_after_failure, kDefaultFloatMode | change);
  }
}

// A new thread inherits its creator's mode, and a forked child has to start new workers.
TEST(SameBitsAcrossThreadsTest, WorkersIgnoreTheFloatModeThatTheyWereStartedIn) {
  const auto hash = [] {
    return Sha256(ToBytes(DrawInto(Empty({1 << 22}), "random.normal", {{"scale", 1e-38}})));
  };
  Check(NDFSetNumThreads(4));

  const std::string in_odd_mode = InForkedChild([&] {
    SetFloatMode(kDefaultFloatMode | kFlushToZero | kRoundUpward);
    return hash();
  });

  EXPECT_EQ(in_odd_mode, hash());
}

}  // namespace
}  // namespace ndforge::test
