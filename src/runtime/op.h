#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "c_api.h"
#include "runtime/arg.h"
#include "runtime/handles.h"
#include "runtime/output.h"

namespace ndforge {

inline constexpr int kMaxArgs = 24;

class Op;

// An op is written as a struct that derives from this. Its members are the arguments, and their
// initial values the defaults. Run() must make every check before it writes anything.
struct Call {
  virtual ~Call() = default;
  virtual void Run(Output& out) const = 0;

  const Op* op = nullptr;
};

using Values = std::span<const NDFValue>;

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
  template <class Function>
  Function context() const {
    return reinterpret_cast<Function>(context_);
  }

  // Fails with the names that there are.
  int IndexOfArg(std::string_view name) const;

  // Writes into the array that `out` points to, or stores a new handle there.
  void Invoke(Values values, NDArrayHandle* out) const;

  // For NDF_RESULT_LIST.
  std::vector<Array> InvokeList(Values values) const;

  // Reads and checks the arguments, for a call that runs later.
  std::unique_ptr<Call> Bind(Values values) const;

 private:
  template <class T>
  friend class OpBuilder;

  Arg& AddArg(const char* name, const char* doc, NDFArgType type);
  void Read(Values values, Call& call) const;
  void RunInto(Values values, Array& slot) const;

  NDFOpInfo info_{};
  std::vector<std::unique_ptr<Arg>> args_;
  std::vector<const NDFArgInfo*> arg_infos_;  // The same, as the ABI lists them.
  int num_scalars_ = 0;
  void (*context_)() = nullptr;
  void (*run_)(const Op& op, Values values, Output& out) = nullptr;
  std::unique_ptr<Call> (*create_)() = nullptr;
};

}  // namespace ndforge
