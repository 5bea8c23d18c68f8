#include "registry/op.h"

#include <fmt/ranges.h>

#include <ranges>

#include "autograd/tape.h"
#include "base/error.h"
#include "registry/parse.h"

namespace ndforge {
namespace {

void ReadText(const char* text, const Arg& arg, void* member) {
  if (text == nullptr) Refuse("the text of {} is NULL", arg.info.name);
  if (arg.parse != nullptr) return arg.parse(text, arg, member);
  SmallVector<int64_t> integers;
  const NDFValue value = ParseValue(text, arg.info, integers);
  if (value.kind != NDF_VALUE_DEFAULT) arg.read(value, arg, member);
}

void RunOnTape(const Call& call, Output& out, bool records) {
  bool reads_history = false;
  call.op->ForEachArray(call,
                        [&](const Array& x) { reads_history = reads_history || RequiresGrad(x); });
  if (!reads_history && out.given() == nullptr) return call.Run(out);
  Tape tape(out.given());
  if (records && reads_history) call.Differentiate(tape);
  tape.BeforeRun(call.op->name(), out, records);
  call.Run(out);
  tape.AfterRun(call.op->name(), out, records);
}

}  // namespace

void Call::Differentiate(Tape& tape) const { tape.Forbid(); }

bool IsOn(Recording recording) {
  return recording == Recording::kIfEnabled ? GradEnabled() : recording == Recording::kOn;
}

void RunWithAutograd(const Call& call, Output& out, Recording recording) {
  const GradModeScope as_one_step(GradMode::kBypass);
  const bool records = IsOn(recording);
  const LeafMode mode = call.leaf_mode();
  RunOnTape(call, out, records);
  if (mode == LeafMode::kNo || RequiresGrad(out.result())) return;
  const bool inherits = records && out.given() == nullptr && kFloatTypes.Has(out.result().dtype());
  if (mode == LeafMode::kYes || inherits) out.Set(AsLeaf(out.result()));
}

Arg& Op::AddArg(const char* name, const char* doc, NDFArgType type) {
  Arg& arg = *args_.emplace_back(std::make_unique<Arg>());
  arg.info.name = name;
  arg.info.doc = doc;
  arg.info.type = type;
  arg_infos_.push_back(&arg.info);
  info_.args = arg_infos_.data();
  ++info_.num_args;
  return arg;
}

int Op::IndexOfArg(std::string_view name) const {
  for (int i = 0; i < info_.num_args; ++i) {
    if (name == arg_infos_[i]->name) return i;
  }
  Refuse("unknown argument {}; it takes ({})", Quote(name),
         fmt::join(arg_infos_ | std::views::transform(&NDFArgInfo::name), ", "));
}

void Op::Read(Values values, ArgSet skipped, Call& call) const {
  call.op = this;
  if (values.size() > args_.size()) {
    Refuse("takes at most {} arguments, but was given {}", args_.size(), values.size());
  }
  for (size_t i = 0; i < args_.size(); ++i) {
    if (skipped[i]) continue;
    const Arg& arg = *args_[i];
    void* member = reinterpret_cast<std::byte*>(&call) + arg.offset;
    if (i >= values.size() || values[i].kind == NDF_VALUE_DEFAULT) {
      if (arg.is_required()) Refuse("{} is required, but is missing or null", arg.info.name);
    } else if (values[i].kind == NDF_VALUE_STRING) {
      ReadText(values[i].as.string, arg, member);
    } else {
      arg.read(values[i], arg, member);
    }
  }
}

void Op::RunInto(const Invocation& invocation, Array& slot) const {
  Output output(slot);
  try {
    run_(*this, invocation, output);
  } catch (...) {
    if (output.given() == nullptr) slot = Array();
    throw;
  }
}

void Op::Invoke(const Invocation& invocation, NDArrayHandle* out) const {
  WithContext(name(), [&] {
    if (info_.result == NDF_RESULT_NONE) {
      Array unused;
      return RunInto(invocation, unused);
    }
    if (info_.result == NDF_RESULT_LIST) Refuse("gives a list of arrays; use NDFOpInvokeList");
    if (out == nullptr) Refuse("out is NULL, but must point to an array handle or to NULL");
    if (*out == nullptr) {
      // The handle comes first, so that nothing can fail once the op has run.
      Ref<NDFArray> result(new NDFArray);
      RunInto(invocation, result->array);
      if (!result->array.is_none()) *out = result.release();
      return;
    }
    Array& given = FromHandle(*out, "out").array;
    const bool can_write = info_.result == NDF_RESULT_ARRAY || info_.result == NDF_RESULT_FILLED;
    if (!can_write && !given.is_none()) Refuse("gives a new array, so it cannot write into out");
    RunInto(invocation, given);
  });
}

std::vector<Ref<NDFArray>> Op::InvokeList(const Invocation& invocation,
                                          std::span<const Array> given) const {
  return WithContext(name(), [&] {
    if (info_.result != NDF_RESULT_LIST) Refuse("does not give a list of arrays; use NDFOpInvoke");
    std::vector<Array> arrays;
    Output output(arrays, given);
    run_(*this, invocation, output);
    return ToHandles(arrays);
  });
}

std::unique_ptr<Call> Op::Bind(Values values, ArgSet skipped) const {
  std::unique_ptr<Call> call = create_();
  WithContext(name(), [&] { Read(values, skipped, *call); });
  return call;
}

}  // namespace ndforge
