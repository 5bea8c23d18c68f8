#include "mxnet/operators/tuples.h"

#include "registry/parse.h"

namespace ndforge {
namespace {

template <class Number>
Number NumberFrom(std::string_view text, const Arg& arg) {
  NDFArgInfo item = arg.info;
  item.type = ArgType<Number>::kCode;
  item.default_value = nullptr;
  SmallVector<int64_t> unused;
  Number number{};
  ArgType<Number>::Read(ParseValue(text, item, unused), arg, number);
  return number;
}

}  // namespace

void ArgType<mxnet::MaybeInt>::Parse(std::string_view text, const Arg& arg, Member& out) {
  out.value = text == "None" ? std::nullopt : std::optional(NumberFrom<int64_t>(text, arg));
}

void ArgType<mxnet::MaybeInts>::Parse(std::string_view text, const Arg& arg, Member& out) {
  if (text == "None") return;
  for (const std::string_view item : SplitTuple(text)) {
    ArgType<mxnet::MaybeInt>::Parse(item, arg, out.emplace_back());
  }
}

void ArgType<mxnet::Floats>::Parse(std::string_view text, const Arg& arg, Member& out) {
  for (const std::string_view item : SplitTuple(text)) out.push_back(NumberFrom<double>(item, arg));
}

std::string ArgType<mxnet::MaybeInt>::Show(const Member& member, const Arg& /*arg*/) {
  return member.value ? std::to_string(*member.value) : "None";
}

std::string ArgType<mxnet::MaybeInts>::Show(const Member& /*member*/, const Arg& /*arg*/) {
  return "()";
}

std::string ArgType<mxnet::Floats>::Show(const Member& /*member*/, const Arg& /*arg*/) {
  return "()";
}

}  // namespace ndforge
