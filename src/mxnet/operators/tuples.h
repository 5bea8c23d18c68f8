// The forms of argument that only MXNet's operators have. They come as text alone.
#pragma once

#include <optional>
#include <vector>

#include "registry/arg.h"

namespace ndforge {
namespace mxnet {

// "None" clears it, even if it has a value by default.
struct MaybeInt {
  std::optional<int64_t> value;
};

using MaybeInts = std::vector<MaybeInt>;  // "(None, 1)"
using Floats = std::vector<double>;       // "[0.01, 0.02]"

}  // namespace mxnet

#define NDF_DECLARE_TEXT_TYPE(Type, code)                                  \
  template <>                                                              \
  struct ArgType<Type> {                                                   \
    static constexpr NDFArgType kCode = code;                              \
    using Member = Type;                                                   \
    static void Parse(std::string_view text, const Arg& arg, Member& out); \
    static std::string Show(const Member& member, const Arg& arg);         \
  }

NDF_DECLARE_TEXT_TYPE(mxnet::MaybeInt, NDF_ARG_INT);
NDF_DECLARE_TEXT_TYPE(mxnet::MaybeInts, NDF_ARG_INTS);
NDF_DECLARE_TEXT_TYPE(mxnet::Floats, NDF_ARG_INTS);

#undef NDF_DECLARE_TEXT_TYPE

}  // namespace ndforge
