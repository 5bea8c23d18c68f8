// C++20 ownership and exceptions over the C ABI of c_api.h, which documents the calls.
//
//   ndf::Generator generator(42);
//   const int64_t shape[] = {64, 784};
//   const ndf::Op normal("random.normal");
//   ndf::Array x = normal({{"scale", 0.02}, {"shape", shape}, {"generator", generator}});
#ifndef NDFORGE_NDFORGE_HPP_
#define NDFORGE_NDFORGE_HPP_

#include <complex>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "c_api.h"

namespace ndf {

class Error : public std::runtime_error {
 public:
  Error(NDFErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  NDFErrorKind kind() const { return kind_; }

 private:
  NDFErrorKind kind_;
};

// A file could not be read or written.
class FileError : public Error {
 public:
  FileError(const Error& error, int code, std::string path)
      : Error(error), code_(code), path_(std::move(path)) {}

  int code() const { return code_; }  // A value of errno.
  const std::string& path() const { return path_; }

 private:
  int code_;
  std::string path_;
};

[[noreturn]] inline void ThrowLastError() {
  const auto kind = static_cast<NDFErrorKind>(NDFGetLastErrorKind());
  if (NDFGetLastErrno() == 0) throw Error(kind, MXGetLastError());
  throw FileError(Error(kind, MXGetLastError()), NDFGetLastErrno(), NDFGetLastErrorPath());
}

// Throws this thread's last error if a call of the C ABI failed.
inline void Check(int status) {
  if (status != 0) ThrowLastError();
}

// Gives what a call of the C ABI writes to its last parameter.
template <class Result, class Function, class... Arguments>
Result Get(Function function, Arguments... arguments) {
  Result result{};
  Check(function(arguments..., &result));
  return result;
}

inline constexpr NDFDevice kCpu = {NDF_CPU, 0};

// A reference to an array. Copies share the elements.
class Array {
 public:
  Array() = default;
  explicit Array(NDArrayHandle adopted) : handle_(adopted) {}
  Array(const Array& other) : handle_(other.handle_) {
    if (handle_ != nullptr) Check(NDFArrayRetain(handle_));
  }
  Array(Array&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Array() {
    if (handle_ != nullptr) MXNDArrayFree(handle_);
  }

  Array& operator=(Array other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  static Array Empty(std::span<const int64_t> shape, NDFDType dtype = NDF_FLOAT32,
                     NDFDevice device = kCpu) {
    return Array(Get<NDArrayHandle>(NDFArrayCreate, shape.data(), static_cast<int>(shape.size()),
                                    dtype, device));
  }

  // Takes ownership of the tensor, even if it throws.
  static Array FromDLPack(DLManagedTensorVersioned* tensor) {
    return Array(Get<NDArrayHandle>(NDFArrayFromDLPack, tensor));
  }

  // The caller runs the tensor's deleter.
  DLManagedTensorVersioned* ToDLPack() const {
    return Get<DLManagedTensorVersioned*>(NDFArrayToDLPack, handle_);
  }

  // Null for a default-constructed Array.
  NDArrayHandle handle() const { return handle_; }
  NDFArrayInfo info() const { return Get<NDFArrayInfo>(NDFArrayGetInfo, handle_); }

  std::span<const int64_t> shape() const { return PerAxis(&NDFArrayInfo::shape); }
  std::span<const int64_t> strides() const { return PerAxis(&NDFArrayInfo::strides); }
  int ndim() const { return info().ndim; }
  int64_t size() const { return info().size; }
  NDFDType dtype() const { return static_cast<NDFDType>(info().dtype); }
  NDFDevice device() const { return info().device; }
  bool is_contiguous() const { return info().is_contiguous != 0; }
  bool is_read_only() const { return info().is_read_only != 0; }

  // How far into its buffer the first element is.
  int64_t byte_offset() const {
    const NDFArrayInfo all = info();
    return all.data == nullptr ? 0 : static_cast<char*>(all.data) - static_cast<char*>(all.storage);
  }

  // Whether the two buffers overlap, even if the elements do not.
  bool SharesStorage(const Array& other) const {
    NDFArrayInfo low = info();
    NDFArrayInfo high = other.info();
    if (std::less()(high.storage, low.storage)) std::swap(low, high);
    const bool is_same_device =
        low.device.type == high.device.type && low.device.id == high.device.id;
    return is_same_device && high.storage_bytes > 0 &&
           std::less()(high.storage, static_cast<char*>(low.storage) + low.storage_bytes);
  }

  // `data` is row-major host memory of the array's dtype, and `count` its number of elements.
  void CopyFrom(const void* data, size_t count) const {
    Check(MXNDArraySyncCopyFromCPU(handle_, data, count));
  }
  void CopyTo(void* data, size_t count) const {
    Check(MXNDArraySyncCopyToCPU(handle_, data, count));
  }

  std::string ToString(int indent = 0) const {
    return Get<const char*>(NDFArrayToString, handle_, indent);
  }

  bool requires_grad() const { return GradFlags().first != 0; }
  bool is_leaf() const { return GradFlags().second != 0; }
  void set_requires_grad(bool is_required) const {
    Check(NDFArraySetRequiresGrad(handle_, is_required ? 1 : 0));
  }

  // An Array with no handle stands for no gradient.
  Array grad() const { return Array(Get<NDArrayHandle>(MXNDArrayGetGrad, handle_)); }
  void set_grad(const Array& grad) const { Check(NDFArraySetGrad(handle_, grad.handle_)); }

  Array Detach() const { return Array(Get<NDArrayHandle>(MXNDArrayDetach, handle_)); }
  void Backward() const { Backward(Array()); }
  void Backward(const Array& head_grad, bool retain_graph = false) const {
    Check(NDFBackward(handle_, head_grad.handle_, retain_graph ? 1 : 0));
  }

 private:
  std::pair<int, int> GradFlags() const {
    std::pair<int, int> flags;
    Check(NDFArrayGetRequiresGrad(handle_, &flags.first, &flags.second));
    return flags;
  }

  std::span<const int64_t> PerAxis(const int64_t* NDFArrayInfo::* field) const {
    const NDFArrayInfo all = info();
    return {all.*field, static_cast<size_t>(all.ndim)};
  }

  NDArrayHandle handle_ = nullptr;
};

// As NDFGrad(). `grad_outputs` is empty, or has an Array for each output, which may have no handle.
inline std::vector<Array> Grad(std::span<const Array> outputs, std::span<const Array> inputs,
                               std::span<const Array> grad_outputs = {}, bool create_graph = false,
                               std::optional<bool> retain_graph = {}) {
  const auto handles_of = [](std::span<const Array> arrays) {
    std::vector<NDArrayHandle> handles;
    handles.reserve(arrays.size());
    for (const Array& array : arrays) handles.push_back(array.handle());
    return handles;
  };
  std::vector<NDArrayHandle> weights = handles_of(grad_outputs);
  weights.resize(outputs.size());
  std::vector<NDArrayHandle> grads(inputs.size());
  Check(NDFGrad(static_cast<int>(outputs.size()), handles_of(outputs).data(), weights.data(),
                static_cast<int>(inputs.size()), handles_of(inputs).data(), create_graph ? 1 : 0,
                retain_graph.value_or(create_graph) ? 1 : 0, grads.data()));
  return {grads.begin(), grads.end()};
}

class Generator {
 public:
  explicit Generator(uint64_t seed, uint64_t draw = 0)
      : handle_(Get<NDFGeneratorHandle>(NDFGeneratorCreate, seed, draw), NDFGeneratorFree) {}

  // Stands for the process's default generator.
  static Generator Default() { return {}; }

  NDFGeneratorHandle handle() const { return handle_.get(); }

  // The seed and the draw.
  std::pair<uint64_t, uint64_t> state() const {
    std::pair<uint64_t, uint64_t> result;
    Check(NDFGeneratorGetState(handle(), &result.first, &result.second));
    return result;
  }

  void set_state(std::pair<uint64_t, uint64_t> state) const {
    Check(NDFGeneratorSetState(handle(), state.first, state.second));
  }

  Generator Named(const char* name) const {
    Generator child;
    child.handle_.reset(Get<NDFGeneratorHandle>(NDFGeneratorNamed, handle(), name));
    return child;
  }

 private:
  Generator() : handle_(nullptr, NDFGeneratorFree) {}

  std::unique_ptr<NDFGenerator, int (*)(NDFGeneratorHandle)> handle_;
};

// Where an array sits in a larger one. A sampler or initializer writes what that would hold there.
class Shard {
 public:
  Shard(std::vector<int64_t> full_shape, const std::vector<int64_t>& offset)
      : items_(std::move(full_shape)) {
    if (items_.size() != offset.size()) {
      throw Error(NDF_INVALID_ARGUMENT,
                  "a shard's full shape has " + std::to_string(items_.size()) +
                      " axes, but its offset has " + std::to_string(offset.size()));
    }
    items_.insert(items_.end(), offset.begin(), offset.end());
  }

  std::span<const int64_t> full_shape() const { return std::span(items_).first(items_.size() / 2); }
  std::span<const int64_t> offset() const { return std::span(items_).last(items_.size() / 2); }

 private:
  std::vector<int64_t> items_;  // The full shape, then the offset, as NDF_VALUE_SHARD has them.
};

// One argument of an op. It borrows what it is made from.
struct Value : NDFValue {
  Value() : NDFValue{} {}
  Value(const NDFValue& value) : NDFValue(value) {}
  Value(bool value) : NDFValue{NDF_VALUE_BOOL, 0, {.integer = value ? 1 : 0}} {}
  Value(std::signed_integral auto value) : NDFValue{NDF_VALUE_INT, 0, {.integer = value}} {}
  Value(std::unsigned_integral auto value)
      : NDFValue{NDF_VALUE_UINT, 0, {.unsigned_integer = value}} {}
  Value(double value) : NDFValue{NDF_VALUE_FLOAT, 0, {.real = value}} {}
  Value(std::complex<double> value)
      : NDFValue{NDF_VALUE_COMPLEX, 0, {.real_and_imag = {value.real(), value.imag()}}} {}
  Value(const char* text) : NDFValue{NDF_VALUE_STRING, 0, {.string = text}} {}
  Value(NDFDType dtype) : NDFValue{NDF_VALUE_DTYPE, 0, {.integer = dtype}} {}
  Value(NDFDevice device) : NDFValue{NDF_VALUE_DEVICE, 0, {.device = device}} {}
  Value(const Array& array) : NDFValue{NDF_VALUE_ARRAY, 0, {.array = array.handle()}} {}
  Value(const Generator& generator)
      : NDFValue{NDF_VALUE_GENERATOR, 0, {.generator = generator.handle()}} {}
  Value(const Shard& shard)
      : NDFValue{NDF_VALUE_SHARD,
                 static_cast<int32_t>(shard.full_shape().size()),
                 {.integers = shard.full_shape().data()}} {}

  template <std::convertible_to<std::span<const int64_t>> Integers>
  Value(const Integers& integers)
      : NDFValue{NDF_VALUE_INTS,
                 static_cast<int32_t>(std::size(integers)),
                 {.integers = std::data(integers)}} {}

  // Of arrays, or of the parts of an index.
  static Value List(std::span<const NDFValue> items) {
    return NDFValue{NDF_VALUE_LIST, static_cast<int32_t>(items.size()), {.items = items.data()}};
  }

  // The parts of an index, besides integers and arrays. `bounds` are start, stop and step.
  static Value Slice(std::span<const NDFValue, 3> bounds) {
    return NDFValue{NDF_VALUE_SLICE, 3, {.items = bounds.data()}};
  }
  static Value NewAxis() { return NDFValue{NDF_VALUE_NEW_AXIS, 0, {}}; }
  static Value Ellipsis() { return NDFValue{NDF_VALUE_ELLIPSIS, 0, {}}; }
};

using Values = std::span<const NDFValue>;
using Keywords = std::initializer_list<std::pair<std::string_view, Value>>;

class Op {
 public:
  explicit Op(const char* name) : handle_(Get<NDFOpHandle>(NDFGetOp, name)) {}
  explicit Op(NDFOpHandle handle) : handle_(handle) {}

  NDFOpHandle handle() const { return handle_; }
  const NDFOpInfo& info() const { return *Get<const NDFOpInfo*>(NDFOpGetInfo, handle_); }

  // Puts named arguments in the op's order.
  std::vector<NDFValue> InOrder(Keywords keywords) const {
    const NDFOpInfo& op = info();
    std::vector<NDFValue> values(op.num_args);
    for (const auto& [name, value] : keywords) {
      int i = 0;
      while (i < op.num_args && name != op.args[i]->name) ++i;
      if (i == op.num_args) {
        throw Error(NDF_INVALID_ARGUMENT, op.name + (": unknown argument " + std::string(name)));
      }
      values[i] = value;
    }
    return values;
  }

  // These give `out` if there is one, and else the op's new array, if it makes one.
  Array Invoke(Values values, const Array& out = {}) const {
    NDArrayHandle result = out.handle();
    Check(NDFOpInvoke(handle_, values.data(), static_cast<int>(values.size()), &result));
    return out.handle() != nullptr ? out : Array(result);
  }
  Array operator()(Keywords keywords, const Array& out = {}) const {
    return Invoke(InOrder(keywords), out);
  }

  // For an op that gives several arrays.
  std::vector<Array> InvokeList(Values values) const {
    int count = 0;
    const NDArrayHandle* results = nullptr;
    Check(
        NDFOpInvokeList(handle_, values.data(), static_cast<int>(values.size()), &count, &results));
    return {results, results + count};
  }

 private:
  NDFOpHandle handle_;
};

// An op whose arguments, but for its input arrays, are read and checked once.
class PreparedOp {
 public:
  PreparedOp(Op op, Values args)
      : handle_(Get<NDFPreparedOpHandle>(NDFOpPrepare, op.handle(), args.data(),
                                         static_cast<int>(args.size())),
                NDFPreparedOpFree) {}
  explicit PreparedOp(const char* op, Keywords keywords = {})
      : PreparedOp(Op(op), Op(op).InOrder(keywords)) {}

  NDFPreparedOpHandle handle() const { return handle_.get(); }

  // A null output receives a new handle, for an Array to adopt.
  void Run(std::span<const NDArrayHandle> inputs, std::span<NDArrayHandle> outputs,
           bool auto_grad = true) const {
    Check(NDFPreparedOpRun(handle(), inputs.data(), static_cast<int>(inputs.size()), outputs.data(),
                           static_cast<int>(outputs.size()), auto_grad ? 1 : 0));
  }

 private:
  std::unique_ptr<NDFPreparedOp, int (*)(NDFPreparedOpHandle)> handle_;
};

// Turns this thread's recording off, or on, for as long as it lives.
class GradScope {
 public:
  explicit GradScope(bool is_enabled)
      : previous_(Get<int>(NDFSetGradEnabled, is_enabled ? 1 : 0)) {}
  ~GradScope() { NDFSetGradEnabled(previous_, nullptr); }
  GradScope(const GradScope&) = delete;
  GradScope& operator=(const GradScope&) = delete;

 private:
  int previous_;
};

class InitRules {
 public:
  // Weights take init.xavier unless another initializer is given.
  InitRules() : InitRules(Op(NDFOpHandle{}), {}) {}
  InitRules(Op weight_initializer, Values args)
      : handle_(Get<NDFInitRulesHandle>(NDFInitRulesCreate, weight_initializer.handle(),
                                        args.data(), static_cast<int>(args.size())),
                NDFInitRulesFree) {}

  NDFInitRulesHandle handle() const { return handle_.get(); }

  void Add(const char* pattern, Op initializer, Values args) {
    Check(NDFInitRulesAdd(handle_.get(), pattern, initializer.handle(), args.data(),
                          static_cast<int>(args.size())));
  }

  Op Choose(const char* name, int ndim) const {
    return Op(Get<NDFOpHandle>(NDFInitRulesChoose, handle_.get(), name, ndim));
  }

  // `shards` is empty, or has for each parameter a Shard, or Value() if it is whole. `flags` are
  // NDFInitFlags.
  void Apply(std::span<const std::pair<std::string, Array>> parameters,
             const Generator& generator = Generator::Default(), Values shards = {},
             int flags = 0) const {
    if (!shards.empty() && shards.size() != parameters.size()) {
      throw Error(NDF_INVALID_ARGUMENT, "there must be one shard for each parameter, or none");
    }
    std::vector<const char*> names;
    std::vector<NDArrayHandle> arrays;
    names.reserve(parameters.size());
    arrays.reserve(parameters.size());
    for (const auto& [name, array] : parameters) {
      names.push_back(name.c_str());
      arrays.push_back(array.handle());
    }
    Check(NDFInitRulesApplyWith(handle_.get(), static_cast<int>(names.size()), names.data(),
                                arrays.data(), shards.empty() ? nullptr : shards.data(),
                                generator.handle(), flags, nullptr, nullptr));
  }

 private:
  std::unique_ptr<NDFInitRules, int (*)(NDFInitRulesHandle)> handle_;
};

// Owns an optimizer, for the NDFOptimizer functions.
class Optimizer {
 public:
  Optimizer() : handle_(Get<NDFOptimizerHandle>(NDFOptimizerCreate), NDFOptimizerFree) {}

  NDFOptimizerHandle handle() const { return handle_.get(); }

 private:
  std::unique_ptr<NDFOptimizer, int (*)(NDFOptimizerHandle)> handle_;
};

// Owns a plan, for the NDFPlan functions.
class Plan {
 public:
  explicit Plan(NDFPlanHandle adopted) : handle_(adopted, NDFPlanFree) {}

  NDFPlanHandle handle() const { return handle_.get(); }

 private:
  std::unique_ptr<NDFPlan, int (*)(NDFPlanHandle)> handle_;
};

}  // namespace ndf

#endif  // NDFORGE_NDFORGE_HPP_
