#include "model/bound_initializer.h"

#include <algorithm>

#include "base/error.h"
#include "ops/init/init.h"

namespace ndforge {
namespace {

using Setting = BoundInitializer::Setting;

// The member that holds an argument, or null if it is not a T.
template <class T>
T* MemberAs(Call& call, const Arg& arg) {
  if (arg.read != ReadInto<T>) return nullptr;
  return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(&call) + arg.offset);
}

decltype(Setting::value) ValueOf(Call& call, const Arg& arg, bool is_unbracketed) {
  const auto name_of = [&](auto choice) { return arg.choices[static_cast<size_t>(choice)]; };
  if (const auto* number = MemberAs<Scalar>(call, arg)) return *number;
  if (const auto* number = MemberAs<double>(call, arg)) return Scalar(*number);
  if (const auto* number = MemberAs<int64_t>(call, arg)) return Scalar(*number);
  if (const auto* choice = MemberAs<init::Distribution>(call, arg)) return name_of(*choice);
  if (const auto* choice = MemberAs<init::Factor>(call, arg)) return name_of(*choice);
  if (const auto* number = MemberAs<std::optional<double>>(call, arg)) {
    if (*number) return Scalar(**number);
    return {};
  }
  if (const auto* axes = MemberAs<std::optional<Dims>>(call, arg)) {
    if (!*axes) return {};
    if (is_unbracketed) return Scalar((**axes)[0]);
    return **axes;
  }
  Fail(NDF_UNSUPPORTED, "{}: {} has a type that cannot be stored", call.op->name(), arg.info.name);
}

bool AreEqual(const Setting& a, const Setting& b) {
  const auto equals_b = [&]<class T>(const T& x) {
    const T& y = std::get<T>(b.value);
    if constexpr (std::is_same_v<T, Scalar>) {  // By their bits, so that a NaN equals itself.
      return x.As(DType::kComplex128).bytes == y.As(DType::kComplex128).bytes ||
             (x.Equals(0) && y.Equals(0));
    } else {
      return x == y;
    }
  };
  return a.value.index() == b.value.index() && std::visit(equals_b, a.value);
}

}  // namespace

BoundInitializer::BoundInitializer(const Op& op, Values args) {
  if (!std::string_view(op.name()).starts_with("init.")) {
    Refuse("{} is not an initializer; use an op of the init family", op.name());
  }
  initializer_.reset(static_cast<Initializer*>(op.Bind(args).release()));
  if (initializer_->generator != nullptr) {
    Refuse("{}: a rule takes no generator, since each parameter gets its own", op.name());
  }
  if (initializer_->shard) {
    Refuse("{}: a rule takes no shard, since each parameter has its own", op.name());
  }
  NoteSpelling(args);
}

BoundInitializer::BoundInitializer(std::unique_ptr<Initializer> preset, Values args)
    : initializer_(std::move(preset)) {
  ArgSet left_out;
  for (int i = 0; i < op().info().num_args; ++i) {
    left_out[i] = i >= std::ssize(args) || args[i].kind == NDF_VALUE_DEFAULT;
    // Reading the text "None" changes nothing, yet it must replace the preset's number.
    auto* number = MemberAs<std::optional<double>>(*initializer_, op().arg(i));
    if (number != nullptr && !left_out[i]) number->reset();
  }
  WithContext(op().name(), [&] { op().Read(args, left_out, *initializer_); });
  NoteSpelling(args);
}

void BoundInitializer::NoteSpelling(Values args) {
  for (size_t i = 0; i < args.size(); ++i) {
    is_unbracketed_[i] = args[i].kind == NDF_VALUE_INT || args[i].kind == NDF_VALUE_UINT;
    if (args[i].kind != NDF_VALUE_STRING) continue;
    texts_.resize(args.size());
    texts_[i] = args[i].as.string;
    is_unbracketed_[i] = texts_[i].find_first_of("([") == std::string::npos;
  }
}

std::vector<Setting> BoundInitializer::settings() const {
  std::vector<Setting> settings;
  settings.reserve(op().info().num_args);
  for (int i = 0; i < op().info().num_args; ++i) {
    const Arg& arg = op().arg(i);
    if (!IsSetting(arg.info)) continue;
    settings.push_back({.arg = &arg.info,
                        .value = ValueOf(*initializer_, arg, is_unbracketed_[i]),
                        .text = i < std::ssize(texts_) ? texts_[i] : std::string_view()});
  }
  return settings;
}

bool BoundInitializer::operator==(const BoundInitializer& other) const {
  return this == &other ||
         (&op() == &other.op() && std::ranges::equal(settings(), other.settings(), AreEqual));
}

bool IsSetting(const NDFArgInfo& arg) {
  return arg.type != NDF_ARG_GENERATOR && arg.type != NDF_ARG_SHARD;
}

}  // namespace ndforge
