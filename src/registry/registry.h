// Declares ops. A declaration is the only source of an op's signature, defaults and documentation.
#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "autograd/gradients.h"
#include "base/error.h"
#include "registry/op.h"

namespace ndforge {

// The op that was first declared with the struct T.
template <class T>
inline constinit const Op* declared_op = nullptr;

// Runs a call whose arguments have been filled in.
template <class T>
void Execute(const T& call, Output& out, Recording recording) {
  const auto execute = [&] {
    if constexpr (T::kIsComposite) {
      const GradModeScope mode(IsOn(recording) ? GradMode::kRecord : GradMode::kNoGrad);
      call.T::Run(out);
    } else if (IsAutogradInUse() || call.T::leaf_mode() != LeafMode::kNo) {
      RunWithAutograd(call, out, recording);
    } else {
      call.T::Run(out);
    }
  };
  if constexpr (requires { call.generator; }) return UndoingDrawOnFailure(execute);
  execute();
}

// The body of a function in ops/ops.h: runs the call as `grad_mode` says.
template <class T>
void DispatchTo(T& call, Output& out) {
  if (call.op == nullptr) call.op = declared_op<T>;
  call.op->CheckBounds(call);
  if (grad_mode == GradMode::kBypass) return call.T::Run(out);
  Execute(call, out, IsRecording() ? Recording::kOn : Recording::kOff);
}

// The same for an op of one result, which goes into `out` unless that is null.
template <class T>
Array Dispatch(T&& call, const Array* out = nullptr) {
  Array result = out != nullptr ? *out : Array();
  Output output(result);
  DispatchTo(call, output);
  return result;
}

template <class T>
class OpBuilder {
 public:
  OpBuilder(Op& op, const char* name, const char* doc) : op_(op) {
    if (declared_op<T> == nullptr) declared_op<T> = &op;
    op.info_.name = name;
    op.info_.doc = doc;
    op.is_composite_ = T::kIsComposite;
    op.create_ = []() -> std::unique_ptr<Call> { return std::make_unique<T>(); };
    op.run_ = [](const Op& self, const Invocation& invocation, Output& out) {
      const auto run = [&](T& call) {
        self.Read(invocation.values, invocation.skipped, call);
        Execute(call, out, invocation.recording);
      };
      if (invocation.bound == nullptr) {
        T call;
        return run(call);
      }
      T call = static_cast<const T&>(*invocation.bound);
      run(call);
    };
  }

  template <class Member, class Owner>
  OpBuilder& Required(const char* name, Member Owner::* member, const char* doc,
                      Bounds bounds = {}) {
    Add(name, member, doc, bounds);
    return *this;
  }

  template <class Member, class Owner>
  OpBuilder& Optional(const char* name, Member Owner::* member, const char* doc,
                      Bounds bounds = {}) {
    return WithDefault(Add(name, member, doc, bounds), member);
  }

  // `choices` names the enum's values, in order.
  template <class Enum, class Owner>
  OpBuilder& Choice(const char* name, Enum Owner::* member,
                    std::initializer_list<const char*> choices, const char* doc) {
    Arg& arg = Add(name, member, doc);
    arg.choices = choices;
    arg.info.choices = arg.choices.data();
    arg.info.num_choices = static_cast<int>(choices.size());
    return WithDefault(arg, member);
  }

  // Marks the latest argument as an array that the op updates.
  OpBuilder& Written() {
    op_.args_.back()->info.is_written = 1;
    return *this;
  }

  // NDF_RESULT_ARRAY unless this says otherwise.
  OpBuilder& Result(NDFResultKind kind) {
    op_.info_.result = kind;
    return *this;
  }

  // For an op that always gives these arrays, as a list.
  OpBuilder& Results(std::initializer_list<const char*> names) {
    op_.result_names_ = names;
    op_.info_.result_names = op_.result_names_.data();
    op_.info_.num_results = static_cast<int>(names.size());
    return Result(NDF_RESULT_LIST);
  }

  const Op* op() const { return &op_; }

  OpBuilder& WithInPlaceForm() {
    op_.info_.has_in_place_form = 1;
    return *this;
  }

  // Keeps a value with the op, so that one struct can serve many ops.
  template <class Value>
  OpBuilder& Context(Value value) {
    op_.context_ = std::make_shared<Value>(std::move(value));
    return *this;
  }

  // Makes the non-array arguments so far the float scalars of MXFuncInvoke().
  OpBuilder& AsScalars() {
    for (const auto& arg : op_.args_) op_.num_scalars_ += arg->info.type != NDF_ARG_ARRAY ? 1 : 0;
    return *this;
  }

  // Adds arguments that several ops share.
  OpBuilder& With(void (*declare)(OpBuilder&)) {
    declare(*this);
    return *this;
  }

 private:
  template <class Member, class Owner>
  Arg& Add(const char* name, Member Owner::* member, const char* doc, Bounds bounds = {}) {
    Arg& arg = op_.AddArg(name, doc, ArgType<Member>::kCode);
    arg.bounds = bounds;
    if constexpr (std::is_same_v<Member, double>) {
      arg.check = [](const void* held, const Arg& self) {
        self.bounds.Check(*static_cast<const double*>(held), self.info.name);
      };
      op_.bounded_args_.push_back(&arg);
    }
    arg.offset = reinterpret_cast<std::byte*>(&(defaults_.*member)) -
                 reinterpret_cast<std::byte*>(static_cast<Call*>(&defaults_));
    if constexpr (requires { &ArgType<Member>::Read; }) {
      arg.read = ReadInto<Member>;
    } else {
      arg.read = RefuseAllButText;
    }
    if constexpr (requires { &ArgType<Member>::Parse; }) {
      arg.parse = [](std::string_view text, const Arg& self, void* held) {
        ArgType<Member>::Parse(text, self, *static_cast<Member*>(held));
      };
    }
    constexpr NDFArgType kCode = ArgType<Member>::kCode;
    if constexpr (kCode == NDF_ARG_ARRAY || kCode == NDF_ARG_OPERAND || kCode == NDF_ARG_ARRAYS) {
      arg.visit = [](const void* held, const ArrayVisitor& visitor) {
        visitor(*static_cast<const Member*>(held));
      };
    }
    return arg;
  }

  template <class Member, class Owner>
  OpBuilder& WithDefault(Arg& arg, Member Owner::* member) {
    arg.default_text = ArgType<Member>::Show(defaults_.*member, arg);
    arg.info.default_value = arg.default_text.c_str();
    return *this;
  }

  Op& op_;
  T defaults_;
};

class OpRegistry {
 public:
  using Family = void (*)(OpRegistry& ops);

  explicit OpRegistry(std::initializer_list<Family> families);

  template <class T>
  OpBuilder<T> Add(const char* name, const char* doc) {
    return {ops_[name], name, doc};
  }

  // Gives an op that has been added more names.
  void Alias(std::string_view name, std::initializer_list<const char*> aliases);

  // Null if there is no such op.
  const Op* Find(std::string_view name) const;

  // Sorted by name.
  const std::vector<NDFOpHandle>& handles() const { return handles_; }

  // With the aliases.
  const std::vector<const char*>& names() const { return names_; }

 private:
  std::map<std::string_view, Op> ops_;
  std::map<std::string_view, const Op*> by_name_;
  std::vector<NDFOpHandle> handles_;
  std::vector<const char*> names_;
};

}  // namespace ndforge
