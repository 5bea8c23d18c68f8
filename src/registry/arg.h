// One argument of an op: its description, and how a tagged value gets into its member.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "c_api.h"
#include "core/array.h"
#include "core/generator.h"
#include "core/scalar.h"
#include "core/shard.h"
#include "launch/arg_values.h"

namespace ndforge {

// The values that a real argument may have. NaN passes only where there is no bound.
struct Bounds {
  double least = -std::numeric_limits<double>::infinity();
  double greatest = std::numeric_limits<double>::infinity();
  const char* description = nullptr;  // Completes "must be ...". Null if anything goes.

  // Fails, naming the argument, if the value is outside.
  void Check(double value, const char* name) const {
    const bool is_inside = value >= least && value <= greatest;
    if (!is_inside && description != nullptr) Reject(value, name);
  }
  [[noreturn]] void Reject(double value, const char* name) const;
};

inline constexpr double kLargest = std::numeric_limits<double>::max();
inline constexpr Bounds kFinite{-kLargest, kLargest, "finite"};
inline constexpr Bounds kPositive{std::numeric_limits<double>::denorm_min(), kLargest,
                                  "finite and above 0"};
inline constexpr Bounds kNotNaN{.description = "a number"};
inline constexpr Bounds kProbability{0, 1, "from 0 to 1"};
inline constexpr Bounds kNonNegative{0, kLargest, "finite and at least 0"};

// Called with each array that an argument holds.
struct ArrayVisitor {
  void (*visit)(const void* context, const Array& array);
  const void* context;

  void operator()(const Array* array) const {
    if (array != nullptr) visit(context, *array);
  }
  void operator()(const ArrayOrScalar& operand) const { (*this)(operand.array); }
  void operator()(const std::optional<ArrayOrScalar>& operand) const {
    if (operand) (*this)(operand->array);
  }
  void operator()(const Arrays& arrays) const {
    for (const Array* array : arrays) (*this)(array);
  }
};

struct Arg {
  NDFArgInfo info{};
  Bounds bounds;
  std::ptrdiff_t offset = 0;  // Of the member, in the op's struct.
  void (*read)(const NDFValue& value, const Arg& arg, void* member) = nullptr;
  // Null unless it has a syntax of its own.
  void (*parse)(std::string_view text, const Arg& arg, void* member) = nullptr;
  // Null unless it is a real number, which has bounds.
  void (*check)(const void* member, const Arg& arg) = nullptr;
  // Null unless it holds arrays. Those in an index do not count, since they hold no floats.
  void (*visit)(const void* member, const ArrayVisitor& visitor) = nullptr;
  std::string default_text;
  std::vector<const char*> choices;

  bool is_required() const { return info.default_value == nullptr; }
};

// The number in an ARRAY value that was given for a number. The array must be 0-d. While recording
// it must not require a gradient, since a number has no way to pass one back.
NDFValue NumberInArray(const NDFValue& value, const Arg& arg);

// A member's type decides what the argument accepts. Each Read fails on a value of another kind.
template <class T>
struct ArgType;

#define NDF_DECLARE_ARG_TYPE(Type, code)                                  \
  template <>                                                             \
  struct ArgType<Type> {                                                  \
    static constexpr NDFArgType kCode = code;                             \
    using Member = Type;                                                  \
    static void Read(const NDFValue& value, const Arg& arg, Member& out); \
    static std::string Show(const Member& member, const Arg& arg);        \
  }

NDF_DECLARE_ARG_TYPE(bool, NDF_ARG_BOOL);
NDF_DECLARE_ARG_TYPE(int64_t, NDF_ARG_INT);
NDF_DECLARE_ARG_TYPE(double, NDF_ARG_FLOAT);
NDF_DECLARE_ARG_TYPE(Scalar, NDF_ARG_SCALAR);
NDF_DECLARE_ARG_TYPE(Dims, NDF_ARG_INTS);
NDF_DECLARE_ARG_TYPE(DType, NDF_ARG_DTYPE);
NDF_DECLARE_ARG_TYPE(Device, NDF_ARG_DEVICE);
NDF_DECLARE_ARG_TYPE(const Array*, NDF_ARG_ARRAY);
NDF_DECLARE_ARG_TYPE(Generator*, NDF_ARG_GENERATOR);
NDF_DECLARE_ARG_TYPE(ArrayOrScalar, NDF_ARG_OPERAND);
NDF_DECLARE_ARG_TYPE(Arrays, NDF_ARG_ARRAYS);
NDF_DECLARE_ARG_TYPE(IndexKey, NDF_ARG_INDEX);
NDF_DECLARE_ARG_TYPE(Shard, NDF_ARG_SHARD);

#undef NDF_DECLARE_ARG_TYPE

[[noreturn]] void RefuseAllButText(const NDFValue& value, const Arg& arg, void* member);

int ReadChoice(const NDFValue& value, const Arg& arg);

// An enum whose values count up through the argument's choices.
template <class Enum>
  requires(std::is_enum_v<Enum> && !std::is_same_v<Enum, DType>)
struct ArgType<Enum> {
  static constexpr NDFArgType kCode = NDF_ARG_CHOICE;

  static void Read(const NDFValue& value, const Arg& arg, Enum& out) {
    out = static_cast<Enum>(ReadChoice(value, arg));
  }
  static std::string Show(Enum member, const Arg& arg) {
    return std::string("'") + arg.choices[static_cast<size_t>(member)] + "'";
  }
};

template <class T>
struct ArgType<std::optional<T>> {
  static constexpr NDFArgType kCode = ArgType<T>::kCode;

  static void Read(const NDFValue& value, const Arg& arg, std::optional<T>& out) {
    ArgType<T>::Read(value, arg, out.emplace());
  }
  static std::string Show(const std::optional<T>& /*member*/, const Arg& /*arg*/) { return "None"; }
};

template <class Member>
void ReadInto(const NDFValue& value, const Arg& arg, void* member) {
  ArgType<Member>::Read(value, arg, *static_cast<Member*>(member));
}

}  // namespace ndforge
