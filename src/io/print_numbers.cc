#include "io/print_numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/numbers.h"
#include "kernels/convert.h"

namespace ndforge {
namespace {

using Texts = std::vector<std::string>;

constexpr int kMaxDecimals = 8;

Texts AlignRight(Texts texts, size_t width = 0) {
  for (const std::string& text : texts) width = std::max(width, text.size());
  for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
  return texts;
}

// A finite number, cut at its point and its exponent.
struct Digits {
  std::string whole;
  std::string fraction;
  std::string exponent;  // With its sign.
};

// The fewest decimals that read back as the same T, or else kMaxDecimals of them.
template <class T>
Digits ShortestDigits(double value, bool is_scientific, bool with_plus) {
  std::string text;
  for (int decimals = 0; decimals <= kMaxDecimals; ++decimals) {
    text = is_scientific ? fmt::format("{:#.{}e}", value, decimals)
                         : fmt::format("{:#.{}f}", value, decimals);
    if (Convert<double>(Convert<T>(ParseNumber<double>(text).value_or(0))) == value) break;
  }
  if (with_plus && text[0] != '-') text.insert(0, "+");
  const size_t point = text.find('.');
  const size_t end = std::min(text.find('e'), text.size());
  const size_t last_digit = text.find_last_not_of('0', end - 1);
  return {.whole = text.substr(0, point),
          .fraction = text.substr(point + 1, last_digit - point),
          .exponent = text.substr(std::min(end + 1, text.size()))};
}

template <class T>
bool NeedsScientific(const std::vector<double>& values) {
  double least = INFINITY;
  double greatest = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    greatest = std::max(greatest, std::abs(value));
  }
  // Past these, a plain number would show more digits than the type has.
  constexpr std::array kTooLarge = {1e3, 1e6, 1e8};  // For 16, 32 and 64 bits.
  const double too_large = kTooLarge[sizeof(T) / 4];
  return greatest >= too_large || least < Convert<double>(Convert<T>(1e-4)) ||
         greatest / least > 1e3;
}

template <class T>
Texts PrintFloats(const std::vector<double>& values, bool with_plus) {
  const bool is_scientific = NeedsScientific<T>(values);
  std::vector<Digits> numbers(values.size());
  size_t decimals = 0;
  size_t exponent_size = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    numbers[i] = ShortestDigits<T>(values[i], is_scientific, with_plus);
    decimals = std::max(decimals, numbers[i].fraction.size());
    exponent_size = std::max(exponent_size, numbers[i].exponent.size());
  }
  Texts texts;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    if (!std::isfinite(value)) {
      const double shown = std::isnan(value) ? std::abs(value) : value;  // NumPy has no "-nan".
      texts.push_back(with_plus ? fmt::format("{:+}", shown) : fmt::format("{}", shown));
    } else if (is_scientific) {
      // Every mantissa has the same number of true digits.
      std::string text = with_plus ? fmt::format("{:+#.{}e}", value, decimals)
                                   : fmt::format("{:#.{}e}", value, decimals);
      const size_t sign = text.find('e') + 1;
      texts.push_back(
          text.insert(sign + 1, exponent_size - std::min(exponent_size, text.size() - sign), '0'));
    } else {
      texts.push_back(fmt::format("{}.{:<{}}", numbers[i].whole, numbers[i].fraction, decimals));
    }
  }
  return AlignRight(std::move(texts));
}

template <class T, class Part>
std::vector<double> Doubles(const std::vector<T>& elements, const Part& part) {
  std::vector<double> values(elements.size());
  std::ranges::transform(elements, values.begin(), part);
  return values;
}

template <class T>
Texts PrintElements(const std::vector<T>& elements) {
  if constexpr (kIsComplex<T>) {
    using Part = decltype(T::real);
    Texts texts = PrintFloats<Part>(Doubles(elements, &T::real), false);
    Texts imaginary = PrintFloats<Part>(Doubles(elements, &T::imag), true);
    for (size_t i = 0; i < texts.size(); ++i) {
      texts[i] += imaginary[i].insert(imaginary[i].find_last_not_of(' ') + 1, "j");
    }
    return texts;
  } else if constexpr (std::is_same_v<T, Bool>) {
    Texts texts;
    for (const Bool element : elements) texts.emplace_back(element == Bool{} ? "False" : " True");
    return texts;
  } else if constexpr (std::is_integral_v<T>) {
    Texts texts;
    for (const T element : elements) texts.push_back(std::to_string(element));
    return AlignRight(std::move(texts));
  } else {
    return PrintFloats<T>(Doubles(elements, [](T x) { return Convert<double>(x); }), false);
  }
}

}  // namespace

Texts PrintAligned(const std::vector<std::byte>& bytes, DType dtype) {
  return VisitDType(dtype, [&]<class T>() {
    std::vector<T> elements(bytes.size() / sizeof(T));
    std::memcpy(elements.data(), bytes.data(), bytes.size());
    return PrintElements(elements);
  });
}

}  // namespace ndforge
