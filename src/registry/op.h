#pragma once

#include <bitset>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "autograd/grad_mode.h"
#include "c_api.h"
#include "launch/output.h"
#include "registry/arg.h"
#include "registry/handles.h"

namespace ndforge {

inline constexpr int kMaxArgs = 24;

using ArgSet = std::bitset<kMaxArgs>;

class Op;
class Tape;

// Whether a call's result becomes a leaf. One that inherits does so if it can.
enum class LeafMode : uint8_t { kNo, kYes, kInherited };

// An op is written as a struct that derives from this. Its members are the arguments, and their
// initial values the defaults. Run() must make every check before it writes anything.
struct Call {
  virtual ~Call() = default;
  virtual void Run(Output& out) const = 0;

  // States the gradient; see autograd/tape.h. An empty body makes the result a constant. By default
  // it is an error to record the op, unless it gives a view or no floats.
  virtual void Differentiate(Tape& tape) const;

  virtual LeafMode leaf_mode() const { return LeafMode::kNo; }

  // True for an op that only calls others, which record themselves.
  static constexpr bool kIsComposite = false;

  const Op* op = nullptr;
};

using Values = std::span<const NDFValue>;

enum class Recording : uint8_t { kIfEnabled, kOn, kOff };

bool IsOn(Recording recording);

struct Invocation {
  Invocation(Values args, Recording when = Recording::kIfEnabled) : values(args), recording(when) {}

  Values values;
  Recording recording;
  // For a prepared op: what Op::Bind() gave, and the arguments that it has read.
  const Call* bound = nullptr;
  ArgSet skipped;
};

// Runs the call, and does what gradients need besides.
void RunWithAutograd(const Call& call, Output& out, Recording recording);

// A registered op: its description, and the way from tagged values to a Call.
class Op : public NDFOp {
 public:
  static const Op& From(NDFOpHandle handle, std::string_view what) {
    return static_cast<const Op&>(FromHandle(handle, what));
  }

  const NDFOpInfo& info() const { return info_; }
  const char* name() const { return info_.name; }
  const Arg& arg(int index) const { return *args_[index]; }

  // How many of the first non-array arguments MXFuncInvoke() passes as floats.
  int num_scalars() const { return num_scalars_; }

  // What the declaration gave to OpBuilder::Context().
  template <class Value>
  const Value& context() const {
    return *static_cast<const Value*>(context_.get());
  }

  // Calls visit(array) for each array among the call's arguments.
  template <class Visit>
  void ForEachArray(const Call& call, const Visit& visit) const {
    const auto forward = [](const void* context, const Array& array) {
      (*static_cast<const Visit*>(context))(array);
    };
    for (const auto& arg : args_) {
      if (arg->visit == nullptr) continue;
      arg->visit(reinterpret_cast<const std::byte*>(&call) + arg->offset, {forward, &visit});
    }
  }

  // Fails with the names that there are.
  int IndexOfArg(std::string_view name) const;

  // Writes into the array that `out` points to, or stores a new handle there.
  void Invoke(const Invocation& invocation, NDArrayHandle* out) const;

  // For NDF_RESULT_LIST.
  std::vector<Ref<NDFArray>> InvokeList(const Invocation& invocation,
                                        std::span<const Array> given = {}) const;

  // For a call that was filled in by C++, and so was not read.
  void CheckBounds(const Call& call) const {
    for (const Arg* arg : bounded_args_) {
      arg->check(reinterpret_cast<const std::byte*>(&call) + arg->offset, *arg);
    }
  }

  bool is_composite() const { return is_composite_; }

  // Reads and checks the arguments, for a call that runs later.
  std::unique_ptr<Call> Bind(Values values, ArgSet skipped = {}) const;

  // The same, into a struct of this op's type.
  void Read(Values values, ArgSet skipped, Call& call) const;

 private:
  template <class T>
  friend class OpBuilder;

  Arg& AddArg(const char* name, const char* doc, NDFArgType type);
  void RunInto(const Invocation& invocation, Array& slot) const;

  NDFOpInfo info_{};
  std::vector<std::unique_ptr<Arg>> args_;
  std::vector<const NDFArgInfo*> arg_infos_;  // The same, as the ABI lists them.
  std::vector<const Arg*> bounded_args_;
  std::vector<const char*> result_names_;
  int num_scalars_ = 0;
  bool is_composite_ = false;
  std::shared_ptr<const void> context_;
  void (*run_)(const Op& op, const Invocation& invocation, Output& out) = nullptr;
  std::unique_ptr<Call> (*create_)() = nullptr;
};

}  // namespace ndforge
