// The common functions of real floats.

// A formula that is just the function of that name in kernels/math-inl.h.
#define NDF_PRIMITIVE_FORMULA(Name, inputs)            \
  struct Name##Fn : CostlyOn<inputs, kFloatTypes> {    \
    template <class... V>                              \
    NDF_INLINE auto operator()(V... arguments) const { \
      return math::Name(arguments...);                 \
    }                                                  \
  }

NDF_PRIMITIVE_FORMULA(Exp, 1);
NDF_PRIMITIVE_FORMULA(Expm1, 1);
NDF_PRIMITIVE_FORMULA(Log, 1);
NDF_PRIMITIVE_FORMULA(Log1p, 1);
NDF_PRIMITIVE_FORMULA(Log2, 1);
NDF_PRIMITIVE_FORMULA(Sin, 1);
NDF_PRIMITIVE_FORMULA(Cos, 1);
NDF_PRIMITIVE_FORMULA(Tan, 1);
NDF_PRIMITIVE_FORMULA(Asin, 1);
NDF_PRIMITIVE_FORMULA(Acos, 1);
NDF_PRIMITIVE_FORMULA(Atan, 1);
NDF_PRIMITIVE_FORMULA(Atan2, 2);
NDF_PRIMITIVE_FORMULA(Sinh, 1);
NDF_PRIMITIVE_FORMULA(Cosh, 1);
NDF_PRIMITIVE_FORMULA(Tanh, 1);
NDF_PRIMITIVE_FORMULA(Pow, 2);

#undef NDF_PRIMITIVE_FORMULA

struct SigmoidFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V small = math::Exp(Negate(Abs(x)));  // Never overflows, so neither tail is cut short.
    return IfThenElse(x > Like(x, 0), Like(x, 1), small) / (Like(x, 1) + small);
  }
};

struct ErfFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    const V square = x * x;
    // Past 1, erf is 1 - exp(p), with p a fit of ln erfc up to where that rounds to 1.
    const V beyond = SmallerOrSecond(Like(x, kIs32Bit<V> ? 4 : 6), Abs(x)) - Like(x, 1);
    V series;
    V log_erfc;
    if constexpr (kIs32Bit<V>) {
      series = Horner(square, 7.84228832e-05F, -0.000800679321F, 0.00518796267F, -0.0268536434F,
                      0.112835824F, -0.37612626F, 0.128379166F);
      log_erfc = Horner(beyond, 0.000151703265F, -0.00169945403F, 0.00972338021F, -0.041404359F,
                        -0.843142211F, -2.63896465F, -1.84960556F);
    } else {
      series =
          Horner(square, -7.764805895007783e-10, 1.370256913134439e-08, -1.6204216644959769e-07,
                 1.6446833684025832e-06, -1.4924685750072198e-05, 0.00012055292035174393,
                 -0.0008548325870703971, 0.005223977604689966, -0.02686617064289931,
                 0.11283791670942442, -0.37612638903183454, 0.12837916709551256);
      log_erfc =
          Horner(beyond, -2.2699143889968682e-12, 6.327443214880959e-11, -7.778935005789448e-10,
                 5.426806728389473e-09, -2.173232678274361e-08, 2.7365307792590013e-08,
                 2.6263337472479103e-07, -2.2113829397531556e-06, 9.751186242516518e-06,
                 -2.7257335368646306e-05, 2.6326997852295945e-05, 0.00023730510734391402,
                 -0.0019778983758186354, 0.010033824720466525, -0.04156109798110949,
                 -0.8431072563615956, -2.6389675142347326, -1.8496055099332485);
    }
    const V outer = CopySign(Like(x, 1) - math::Exp(log_erfc), x);
    return IfThenElse(square < Like(x, 1), Fma(x, series, x), outer);
  }
};

// x times the normal distribution function. By way of 1 + erf, the negative tail would lose every
// digit.
struct GeluFn : CostlyOn<1, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x) const {
    // For a >= 0, a Phi(-a) = exp(-a^2 / 2) w p(w), where w = a / (a + c) and p is a fit.
    const V a = SmallerOrSecond(Like(x, kIs32Bit<V> ? 14.5 : 39), Abs(x));
    const V w = a / (a + Like(x, kIs32Bit<V> ? 2 : 4));
    const V centred = w - Like(x, 0.5);
    V p;
    if constexpr (kIs32Bit<V>) {
      p = Horner(centred, -0.0728196278F, 0.0179149583F, 0.183064401F, 0.11238981F, -0.120611571F,
                 -0.215953767F, -0.00776120974F, 0.293768376F, 0.115194544F, -0.662809074F,
                 0.672407985F);
    } else {
      p = Horner(centred, -0.0050666292571087896, -0.000699228313535115, 0.0154120629984611,
                 0.008420690239581485, -0.02029408424726137, -0.020526128585423874,
                 0.017330269802845123, 0.03348524486103398, -0.010247655491227175,
                 -0.048496986910175816, 0.0029290655857473094, 0.07197611181611252,
                 -0.001953678129324002, -0.11832059317837229, 0.03413613018534074,
                 0.20874476212535392, -0.22270031123020342, -0.2412860469283062, 0.9663451982523147,
                 -1.4921748636772996, 1.5485496029688635, -1.2157932839437842, 0.7552851304157515);
    }
    // The exponential would magnify the square's rounding error, so that is put back.
    const V half = a * Like(x, -0.5);
    const V power = half * a;
    const V tail = Exponential(power, Fma(half, a, Negate(power))).Times(w * p);
    return IfThenElse(x > Like(x, 0), x - tail, CopySign(tail, x));
  }
};

// The last steps of softmax and its relatives, given each line's maximum and a sum over the line.
struct SoftmaxFn : CostlyOn<3, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x, V greatest, V sum) const {
    return math::Exp(x - greatest) / sum;
  }
};

struct LogSoftmaxFn : Takes<3, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V x, V greatest, V log_of_sum) const {
    return (x - greatest) - log_of_sum;
  }
};

struct LogSumExpFn : CostlyOn<2, kFloatTypes> {
  template <class V>
  NDF_INLINE V operator()(V greatest, V sum) const {
    return IfThenElse(IsFinite(greatest), greatest + math::Log(sum), greatest);
  }
};

// 1 / sqrt(variance + eps), from a sum of squared deviations.
struct InverseDeviationFn : Takes<1, DTypeSet{DType::kFloat64}> {
  double count;
  double eps;

  template <class V>
  NDF_INLINE V operator()(V squares) const {
    return Like(squares, 1) / Sqrt(squares / Like(squares, count) + Like(squares, eps));
  }
};

// (x - mean) * scale * weight + bias.
struct NormalizeFn : Takes<6, kWideFloatTypes> {
  // Whether to add `mean_low` to the mean, and to halve a difference that might overflow.
  bool is_careful;

  template <class V>
  NDF_INLINE V operator()(V x, V mean, V mean_low, V scale, V weight, V bias) const {
    if (!is_careful) return (x - mean) * scale * weight + bias;
    const V half = Like(x, 0.5);
    const V scaled = (x * half - mean * half - mean_low * half) * scale;
    const V distance = x - mean - mean_low;  // With no low part, the same bits as above.
    return IfThenElse(IsFinite(distance), distance * scale, scaled + scaled) * weight + bias;
  }
};

using TranscendentalFormulas =
    TypeList<ExpFn, Expm1Fn, LogFn, Log1pFn, Log2Fn, SinFn, CosFn, TanFn, AsinFn, AcosFn, AtanFn,
             Atan2Fn, SinhFn, CoshFn, TanhFn, PowFn, SigmoidFn, ErfFn, GeluFn, SoftmaxFn,
             LogSoftmaxFn, LogSumExpFn, InverseDeviationFn, NormalizeFn>;
