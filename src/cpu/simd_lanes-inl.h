// The primitives of kernels/scalar_lanes.h for Highway's vectors, and their loads and stores. Names
// that Highway already has (ShiftLeft, MulAdd, ...) are found through their arguments.

#if defined(NDFORGE_CPU_SIMD_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NDFORGE_CPU_SIMD_LANES_INL_H_
#undef NDFORGE_CPU_SIMD_LANES_INL_H_
#else
#define NDFORGE_CPU_SIMD_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>

#include "base/dtype.h"
#include "base/inline.h"
#include "kernels/convert.h"

HWY_BEFORE_NAMESPACE();
namespace ndforge::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
using Vec = hn::Vec<Tag<T>>;

template <class T>
inline constexpr int64_t kLanes = HWY_MAX_LANES_D(Tag<T>);

inline constexpr int64_t kVectorBytes = kLanes<uint8_t>;

template <class V>
using LaneOf = hn::TFromV<V>;

template <class V>
inline constexpr bool kIs32Bit = sizeof(LaneOf<V>) == 4;

template <class T, class V>
NDF_INLINE auto As(V x) {
  return hn::BitCast(hn::Repartition<T, hn::DFromV<V>>(), x);
}

template <class V, class Number>
NDF_INLINE V Like(V /*model*/, Number value) {
  return hn::Set(hn::DFromV<V>(), static_cast<LaneOf<V>>(value));
}

template <class V>
NDF_INLINE auto Bits(V x) {
  return As<WordOf<LaneOf<V>>>(x);
}

template <class V, class U>
NDF_INLINE V Reinterpret(V /*model*/, U x) {
  return As<LaneOf<V>>(x);
}

template <class U>
NDF_INLINE auto FromBits(U bits) {
  return As<hwy::MakeFloat<LaneOf<U>>>(bits);
}

template <class U>
NDF_INLINE auto SignedToFloat(U x) {
  return hn::ConvertTo(Tag<hwy::MakeFloat<LaneOf<U>>>(), As<hwy::MakeSigned<LaneOf<U>>>(x));
}

NDF_INLINE Vec<uint64_t> MultiplyLowHalves(Vec<uint64_t> x, uint32_t factor) {
  return hn::MulEven(As<uint32_t>(x), hn::Set(Tag<uint32_t>(), factor));
}

NDF_INLINE Vec<uint64_t> XorWithKey(Vec<uint64_t> a, Vec<uint64_t> b, uint32_t key) {
#if HWY_TARGET == HWY_AVX3
  return As<uint64_t>(hn::Xor3(As<uint32_t>(a), As<uint32_t>(b), hn::Set(Tag<uint32_t>(), key)));
#else
  return a ^ (b ^ As<uint64_t>(hn::Set(Tag<uint32_t>(), key)));  // `a` arrives last.
#endif
}

#if !HWY_NATIVE_FMA
#include "cpu/simd_fma-inl.h"
#endif

template <class V>
NDF_INLINE V Fma(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  return EmulatedFma(a, b, c);  // Highway's MulAdd would round twice.
#endif
}

// Highway's stand-ins for the rounding instructions lose the sign of a zero.
#if HWY_TARGET == HWY_SSE2
// clang-format off
NDF_INLINE Vec<float> Round(Vec<float> x) { return hn::CopySign(hn::Round(x), x); }
NDF_INLINE Vec<float> Floor(Vec<float> x) { return hn::CopySign(hn::Floor(x), x); }
NDF_INLINE Vec<float> Ceil(Vec<float> x) { return hn::CopySign(hn::Ceil(x), x); }
NDF_INLINE Vec<double> Round(Vec<double> x) { return hn::CopySign(hn::Round(x), x); }
NDF_INLINE Vec<double> Floor(Vec<double> x) { return hn::CopySign(hn::Floor(x), x); }
NDF_INLINE Vec<double> Ceil(Vec<double> x) { return hn::CopySign(hn::Ceil(x), x); }
// clang-format on
#endif

template <class V>
NDF_INLINE V SqrtOfModerate(V x) {
  return hn::Sqrt(x);
}

template <class V>
NDF_INLINE V LargerOrSecond(V a, V b) {
  return HWY_ARCH_X86 ? hn::Max(a, b) : hn::IfThenElse(a > b, a, b);  // x86 defines it so.
}

template <class V>
NDF_INLINE V SmallerOrSecond(V a, V b) {
  return HWY_ARCH_X86 ? hn::Min(a, b) : hn::IfThenElse(a < b, a, b);
}

template <class V>
  requires(!kIsComplex<V>)
NDF_INLINE V Negate(V x) {
  if constexpr (std::is_floating_point_v<LaneOf<V>>) {
    return hn::Neg(x);
  } else {
    return Like(x, 0) - x;
  }
}

template <class V, class Mask>
NDF_INLINE bool InAllLanes(V /*model*/, Mask mask) {
  return hn::AllTrue(hn::DFromV<V>(), mask);
}

template <class V, class Mask>
NDF_INLINE bool InNoLane(V /*model*/, Mask mask) {
  return hn::AllFalse(hn::DFromV<V>(), mask);
}

template <auto kFunction, class Mask, class V, class... More>
HWY_NOINLINE auto LaneByLane(Mask is_wanted, V x, More... more) {
  using Lanes = std::array<LaneOf<V>, kLanes<LaneOf<V>>>;
  using Results = decltype(kFunction(LaneOf<V>(), LaneOf<More>()...));
  std::array<Lanes, std::tuple_size_v<Results>> lanes{};
  for (uint64_t left = hn::BitsFromMask(hn::DFromV<V>(), is_wanted); left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    const Results results = kFunction(BitCast<Lanes>(x)[i], BitCast<Lanes>(more)[i]...);
    for (size_t k = 0; k < lanes.size(); ++k) lanes[k][i] = results[k];
  }
  std::array<V, std::tuple_size_v<Results>> vectors;
  for (size_t k = 0; k < lanes.size(); ++k)
    vectors[k] = hn::LoadU(hn::DFromV<V>(), lanes[k].data());
  return vectors;
}

inline constexpr bool kHasScaleInstruction = HWY_TARGET == HWY_AVX3;

// x over the power of two that leaves it in [3/4, 3/2). Zeros and +inf give 1, and negatives NaN.
#if HWY_TARGET == HWY_AVX3
template <class V>
NDF_INLINE V Mantissa(V x) {
  constexpr auto kSign = _MM_MANTISSA_SIGN_ENUM(_MM_MANT_SIGN_zero + _MM_MANT_SIGN_nan);
  if constexpr (kIs32Bit<V>) {
    return V{_mm512_getmant_ps(x.raw, _MM_MANT_NORM_p75_1p5, kSign)};
  } else {
    return V{_mm512_getmant_pd(x.raw, _MM_MANT_NORM_p75_1p5, kSign)};
  }
}
#endif

NDF_INLINE Vec<uint64_t> Gather(const uint64_t* table, Vec<uint64_t> index) {
  return hn::GatherIndex(Tag<uint64_t>(), table, As<int64_t>(index));
}

#include "kernels/common-inl.h"

// ---- Memory ----

using HalfWords = hn::Rebind<uint16_t, Tag<float>>;
using HalfFloats = hn::Rebind<hwy::float16_t, Tag<float>>;

// Rounds to bfloat16, which it leaves in the upper half of each lane. A NaN may be lost.
NDF_INLINE Vec<uint32_t> RoundToUpperHalf(Vec<float> x) {
  const auto bits = Bits(x);
  return bits + Like(bits, 0x7fff) + (hn::ShiftRight<16>(bits) & Like(bits, 1));
}

// From the bits of a 16-bit float type to float32.
template <class T, class Words>
NDF_INLINE auto WidenLanes(Words narrow) {
  using D = hn::DFromV<Words>;
  constexpr hn::Rebind<float, D> kWide;
  if constexpr (std::is_same_v<T, BFloat16>) {
    return FromBits(hn::ShiftLeft<16>(hn::PromoteTo(hn::Rebind<uint32_t, D>(), narrow)));
  } else if constexpr (HWY_TARGET == HWY_SSE2) {
    std::array<float, hn::MaxLanes(kWide)> wide{};
    for (size_t i = 0; i < wide.size(); ++i) wide[i] = Widen(T{hn::ExtractLane(narrow, i)});
    return hn::LoadU(kWide, wide.data());
  } else {
    return hn::PromoteTo(kWide, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), narrow));
  }
}

// One vector of the type in which formulas see T.
template <class T>
NDF_INLINE auto LoadLanes(const T* from) {
  if constexpr (kIsHalf<T>) {
    return WidenLanes<T>(hn::LoadU(HalfWords(), reinterpret_cast<const uint16_t*>(from)));
  } else if constexpr (std::is_same_v<T, Bool>) {
    const auto bytes = hn::LoadU(Tag<uint8_t>(), reinterpret_cast<const uint8_t*>(from));
    return hn::Min(bytes, Like(bytes, 1));
  } else if constexpr (kIsComplex<T>) {
    Complex<Vec<decltype(T::real)>> lanes;
    hn::LoadInterleaved2(Tag<decltype(T::real)>(), &from->real, lanes.real, lanes.imag);
    return lanes;
  } else {
    return hn::LoadU(Tag<T>(), from);
  }
}

template <class T, class V>
NDF_INLINE void StoreLanes(V x, T* to) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto quiet = Bits(x) | Like(Bits(x), 0x400000);
    const auto is_nan = hn::RebindMask(Tag<uint32_t>(), hn::IsNaN(x));
    const auto upper = hn::ShiftRight<16>(hn::IfThenElse(is_nan, quiet, RoundToUpperHalf(x)));
    hn::StoreU(hn::TruncateTo(HalfWords(), upper), HalfWords(), reinterpret_cast<uint16_t*>(to));
  } else if constexpr (std::is_same_v<T, Float16> && HWY_TARGET == HWY_SSE2) {
    // Without F16C, Highway's conversions do not promise infinities and NaN.
    const auto wide = BitCast<std::array<float, kLanes<float>>>(x);
    for (size_t i = 0; i < wide.size(); ++i) to[i] = ToFloat16(wide[i]);
  } else if constexpr (std::is_same_v<T, Float16>) {
    const auto narrow = hn::BitCast(HalfWords(), hn::DemoteTo(HalfFloats(), x));
    hn::StoreU(narrow, HalfWords(), reinterpret_cast<uint16_t*>(to));
  } else if constexpr (std::is_same_v<T, Bool>) {
    hn::StoreU(hn::Min(x, Like(x, 1)), Tag<uint8_t>(), reinterpret_cast<uint8_t*>(to));
  } else if constexpr (kIsComplex<T>) {
    hn::StoreInterleaved2(x.real, x.imag, Tag<decltype(T::real)>(), &to->real);
  } else {
    hn::StoreU(x, Tag<T>(), to);
  }
}

// Stores a mask over lanes of type Lane.
template <class Lane, class Mask>
NDF_INLINE void StoreMask(Mask mask, Bool* to) {
  constexpr hn::Rebind<uint8_t, Tag<Lane>> kBytes;
  const auto store = [&](auto narrow) NDF_INLINE_LAMBDA {
    hn::StoreU(hn::IfThenElseZero(narrow, hn::Set(kBytes, 1)), kBytes,
               reinterpret_cast<uint8_t*>(to));
  };
  if constexpr (sizeof(Lane) == 1) {
    store(hn::RebindMask(kBytes, mask));
  } else {
    constexpr Tag<hwy::MakeSigned<Lane>> kWide;
    store(hn::DemoteMaskTo(kBytes, kWide, hn::RebindMask(kWide, mask)));
  }
}

}  // namespace ndforge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
