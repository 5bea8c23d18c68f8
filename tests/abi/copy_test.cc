// array.copy: layouts, devices, overlap and casts.
#include <cmath>
#include <numeric>

#include "support/support.h"

namespace ndforge::test {
namespace {

NDF_BACKEND_SUITE(CopyTest);
NDF_BACKEND_SUITE(CastTest);

Array CopyInto(const Array& out, const Array& x) { return Invoke("array.copy", {{"x", x}}, out); }

Array Cast(const Array& x, NDFDType dtype) {
  return Invoke("array.copy", {{"x", x}, {"dtype", dtype}});
}

// In the order of their bits, so from zero up to infinity first.
Values Every16BitValue(NDFDType dtype) {
  std::vector<uint16_t> patterns(1 << 16);
  std::iota(patterns.begin(), patterns.end(), 0);
  return Decode(dtype, BytesOf(patterns));
}

TEST_P(CopyTest, ACopyIsRowMajorAndIndependent) {
  const Array x = Iota({2, 3}, NDF_INT32, device());

  const Array copy = Invoke("array.copy", {{"x", Transpose(x)}});
  Invoke("array.zeros", {}, x);

  EXPECT_THAT(copy, AllOf(IsArray({3, 2}, NDF_INT32, device()), HasValues({0, 3, 1, 4, 2, 5})));
  EXPECT_TRUE(copy.info().is_contiguous);
}

TEST_P(CopyTest, ALargeTransposeMovesEveryBitOfEveryElement) {
  constexpr size_t kRows = 263;
  constexpr size_t kColumns = 1031;
  Check(NDFSetNumThreads(3));
  for (const NDFDType dtype : {NDF_UINT8, NDF_FLOAT16, NDF_FLOAT32, NDF_INT64, NDF_COMPLEX128}) {
    const size_t size = SizeOf(dtype);
    Bytes noise = BytesOf(reference::Words({}, 0, kRows * kColumns));
    noise.resize(kRows * kColumns * size);
    Bytes expected(noise.size());
    for (size_t i = 0; i < kRows * kColumns; ++i) {
      std::memcpy(&expected[((i % kColumns * kRows) + (i / kColumns)) * size], &noise[i * size],
                  size);
    }

    const Array x = FromBytes(noise, {kRows, kColumns}, dtype, device());

    EXPECT_THAT(Invoke("array.copy", {{"x", Transpose(x)}}), HasBytes(expected));
  }
}

TEST_P(CopyTest, TheSourceBroadcastsToTheOutput) {
  const Array out = Empty({2, 3}, NDF_FLOAT32, device());

  for (const NDFDevice source : {kCpu, device()}) {
    EXPECT_THAT(CopyInto(out, Iota({3}, NDF_FLOAT32, source)), HasValues({0, 1, 2, 0, 1, 2}));
    EXPECT_THAT(CopyInto(out, Iota({2, 1}, NDF_INT8, source)), HasValues({0, 0, 0, 1, 1, 1}));
    EXPECT_THAT(CopyInto(out, Filled(7, {}, NDF_FLOAT32, source)), HasValues(Values(6, 7)));
  }
  EXPECT_THAT(TryInvoke("array.copy", {{"x", Iota({2})}}, out),
              FailsWith(NDF_INVALID_ARGUMENT, {"array.copy: ", "(2,)", "(2, 3)"}));
  EXPECT_THAT(out, HasValues(Values(6, 7)));
}

TEST_P(CopyTest, AnOverlappingSourceIsReadBeforeItIsWritten) {
  const auto iota = [](const Shape& shape) { return Iota(shape, NDF_FLOAT32, device()); };

  const Array square = iota({2, 2});
  EXPECT_THAT(CopyInto(square, square), HasValues({0, 1, 2, 3}));
  EXPECT_THAT(CopyInto(square, Transpose(square)), HasValues({0, 2, 1, 3}));
  const Array line = iota({4});
  EXPECT_THAT(CopyInto(line, Slice(line, 0, "None", "None", -1)), HasValues({3, 2, 1, 0}));
  const Array grid = iota({2, 2});
  EXPECT_THAT(CopyInto(grid, Transpose(Slice(grid, 0, 0, 1))), HasValues({0, 0, 1, 1}));
}

TEST_P(CopyTest, ALongArrayShiftsOverItselfInBothDirections) {
  constexpr int kCount = 1 << 20;
  Check(NDFSetNumThreads(3));
  const Array x = Iota({kCount}, NDF_INT32, device());
  const Array head = Slice(x, 0, 0, -1);
  const Array tail = Slice(x, 0, 1, kCount);
  const auto is_iota = HasBytes(ToBytes(head));

  EXPECT_THAT(CopyInto(tail, head), is_iota);
  EXPECT_THAT(CopyInto(head, tail), is_iota);
}

TEST(CopyAcrossDevicesTest, EveryPairOfDevicesExchangesStridedViewsAndCasts) {
  for (const NDFDevice from : Devices()) {
    for (const NDFDevice to : Devices()) {
      const Array x = Iota({2, 3}, NDF_FLOAT32, from);
      EXPECT_THAT(Invoke("array.copy", {{"x", x}, {"device", to}}),
                  AllOf(IsArray({2, 3}, NDF_FLOAT32, to), HasValues({0, 1, 2, 3, 4, 5})));
      EXPECT_THAT(Invoke("array.copy", {{"x", Empty({0, 2}, NDF_BOOL, from)}, {"device", to}}),
                  IsArray({0, 2}, NDF_BOOL, to));

      for (const NDFDType dtype : {NDF_FLOAT32, NDF_INT8, NDF_COMPLEX128}) {
        const Array out = Filled(9, {3, 4}, dtype, to);
        CopyInto(Slice(out, 1, "None", "None", -2), Transpose(x));
        EXPECT_THAT(out, HasValues({9, 3, 9, 0, 9, 4, 9, 1, 9, 5, 9, 2}));
      }
    }
  }
}

TEST_P(CastTest, SmallIntegersSurviveEveryPairOfDTypes) {
  Values values(67);
  std::iota(values.begin(), values.end(), 0);
  for (const NDFDType from : kAllDTypes) {
    const Array x = FromValues(values, {67}, from, device());
    for (const NDFDType to : kAllDTypes) {
      EXPECT_THAT(Cast(x, to), AllOf(IsArray({67}, to, device()), HasValues(ToValues(x))))
          << NameOf(from) << " to " << NameOf(to);
    }
  }
}

TEST_P(CastTest, Every16BitFloatWidensExactly) {
  for (const NDFDType dtype : {NDF_FLOAT16, NDF_BFLOAT16}) {
    Values values = Every16BitValue(dtype);
    std::erase_if(values, [](double value) { return std::isnan(value); });
    const Array x = FromValues(values, {std::ssize(values)}, dtype, device());

    EXPECT_THAT(Cast(x, NDF_FLOAT32), HasValues(values));
    EXPECT_THAT(Cast(x, NDF_FLOAT64), HasValues(values));
  }
}

// From float64, rounding through float32 would turn the values beside a tie into the tie.
TEST_P(CastTest, NarrowingRoundsOnceAtAndBesideEveryTie) {
  for (const NDFDType to : {NDF_FLOAT16, NDF_BFLOAT16}) {
    for (const NDFDType from : {NDF_FLOAT32, NDF_FLOAT64}) {
      Values values = {-0.0, 65519.9, 65520, 3.4e38, -kInf};
      const Values ascending = Every16BitValue(to);
      for (size_t i = 1; std::isfinite(ascending[i]); ++i) {
        const double tie = (ascending[i - 1] + ascending[i]) / 2;
        values.insert(values.end(), {tie, -NextAfter(from, tie, 0), NextAfter(from, tie, kInf)});
      }

      EXPECT_THAT(Cast(FromValues(values, {std::ssize(values)}, from, device()), to),
                  HasValues(values))
          << "from " << NameOf(from);
    }
  }
}

TEST_P(CastTest, NaNStaysNaN) {
  // The second has a payload only in bits that a 16-bit type drops.
  const std::vector<uint32_t> nans = {0x7fc00000, 0x7f800001, 0xffffffff};
  const Array x = FromBytes(BytesOf(nans), {3}, NDF_FLOAT32, device());

  for (const NDFDType dtype : kFloatDTypes) {
    EXPECT_THAT(ToValues(Cast(Cast(x, dtype), NDF_FLOAT32)), Each(testing::IsNan()))
        << NameOf(dtype);
  }
}

TEST_P(CastTest, FloatsTruncateAndSaturateToIntegers) {
  const Array x = FromVector<double>({1.9, -1.9, kNaN, kInf, -kInf, 3e9, 0x1p63}, device());

  EXPECT_THAT(ToVector<int32_t>(Cast(Cast(x, NDF_FLOAT32), NDF_INT32)),
              ElementsAre(1, -1, 0, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MAX));
  EXPECT_THAT(ToVector<uint8_t>(Cast(x, NDF_UINT8)), ElementsAre(1, 0, 0, 255, 0, 255, 255));
  EXPECT_THAT(ToVector<int64_t>(Cast(x, NDF_INT64)),
              ElementsAre(1, -1, 0, INT64_MAX, INT64_MIN, 3'000'000'000, INT64_MAX));
}

TEST_P(CastTest, IntegersWrapAndKeepAll64Bits) {
  const Array x = FromVector<int64_t>({-1, 257, (int64_t{1} << 53) + 1}, device());

  EXPECT_THAT(ToVector<uint8_t>(Cast(x, NDF_UINT8)), ElementsAre(255, 1, 1));
  EXPECT_THAT(ToVector<uint64_t>(Cast(x, NDF_UINT64)),
              ElementsAre(UINT64_MAX, 257, (uint64_t{1} << 53) + 1));
}

TEST_P(CastTest, AWideIntegerRoundsOnceToAFloat) {
  constexpr int64_t kBig = int64_t{1} << 60;

  EXPECT_THAT(Cast(FromVector<int64_t>({kBig + (kBig >> 24) + 1}, device()), NDF_FLOAT32),
              HasValues({0x1p60 + 0x1p37}));
  EXPECT_THAT(Cast(FromVector<uint64_t>({UINT64_MAX}, device()), NDF_FLOAT64), HasValues({0x1p64}));
}

TEST_P(CastTest, AnythingButZeroIsTrue) {
  EXPECT_THAT(Cast(FromVector<double>({0, -0.0, 1e-300, kNaN}, device()), NDF_BOOL),
              HasValues({0, 0, 1, 1}));
  EXPECT_THAT(Cast(FromVector<int32_t>({0, 256}, device()), NDF_BOOL), HasValues({0, 1}));
  EXPECT_THAT(Cast(FromVector<std::complex<float>>({{0, 0}, {0, 1}}, device()), NDF_BOOL),
              HasValues({0, 1}));
}

TEST_P(CastTest, ComplexTypesKeepBothParts) {
  const Array x = FromVector<std::complex<double>>({{0.1, -0.3}}, device());

  EXPECT_THAT(ToVector<std::complex<float>>(Cast(x, NDF_COMPLEX64)),
              ElementsAre(std::complex<float>(0.1F, -0.3F)));
}

}  // namespace
}  // namespace ndforge::test
