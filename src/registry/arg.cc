#include "registry/arg.h"

#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <utility>

#include "autograd/gradients.h"
#include "base/error.h"
#include "launch/copy.h"
#include "registry/handles.h"

namespace ndforge {
namespace {

[[noreturn]] void RefuseKind(const NDFValue& value, const Arg& arg, std::string_view wanted) {
  constexpr std::array kKinds = {"missing", "a bool",           "an integer", "an integer",
                                 "a float", "a complex number", "a string",   "a list of integers",
                                 "a dtype", "a device",         "an array",   "a generator",
                                 "a list",  "a slice",          "a new axis", "an ellipsis",
                                 "a shard"};
  if (value.kind < 0 || value.kind >= std::ssize(kKinds)) {
    Refuse("{} has the unknown value kind {}", arg.info.name, value.kind);
  }
  Fail(NDF_INVALID_TYPE, "{} must be {}, but is {}", arg.info.name, wanted, kKinds[value.kind]);
}

void Expect(NDFValueKind kind, const NDFValue& value, const Arg& arg, std::string_view wanted) {
  if (value.kind != kind) RefuseKind(value, arg, wanted);
}

std::span<const NDFValue> ItemsOf(const NDFValue& value, const Arg& arg, int count) {
  if (count < 0) Refuse("{} has the negative length {}", arg.info.name, count);
  if (count > 0 && value.as.items == nullptr) Refuse("the items of {} are NULL", arg.info.name);
  return {value.as.items, static_cast<size_t>(count)};
}

// Leaves only refusals to ArrayOf(), since measuring the name for it takes longer than the check.
const Array* ArrayIn(const NDFValue& value, const Arg& arg) {
  NDArrayHandle handle = value.as.array;
  if (handle != nullptr && handle->kind == NDFArray::kKind && !handle->array.is_none())
    return &handle->array;
  return &ArrayOf(handle, arg.info.name);
}

void ReadIntegers(const NDFValue& value, const Arg& arg, Dims& out) {
  if (value.count > 0 && value.as.integers == nullptr) Refuse("{} is NULL", arg.info.name);
  if (value.count < 0 || value.count > kMaxNdim)
    WithContext(arg.info.name, [&] { CheckNdim(value.count); });
  std::construct_at(&out, value.as.integers, value.count);
}

void ReadSlice(const NDFValue& value, const Arg& arg, Slice& out) {
  const auto items = ItemsOf(value, arg, 3);
  const auto is_given = [&](int i) { return items[i].kind != NDF_VALUE_DEFAULT; };
  if (is_given(0)) ArgType<int64_t>::Read(items[0], arg, out.start.emplace());
  if (is_given(1)) ArgType<int64_t>::Read(items[1], arg, out.stop.emplace());
  if (is_given(2)) ArgType<int64_t>::Read(items[2], arg, out.step);
}

// In place: copying an item that was just written stalls the processor.
void ReadIndexItem(const NDFValue& value, const Arg& arg, IndexItem& out) {
  switch (value.kind) {
    case NDF_VALUE_INT: out = value.as.integer; break;
    case NDF_VALUE_SLICE: ReadSlice(value, arg, out.emplace<Slice>()); break;
    case NDF_VALUE_NEW_AXIS: out = NewAxis(); break;
    case NDF_VALUE_ELLIPSIS: out = Ellipsis(); break;
    case NDF_VALUE_ARRAY: out = ArrayIn(value, arg); break;
    default: RefuseKind(value, arg, "made of integers, slices, new axes, an ellipsis and arrays");
  }
}

}  // namespace

NDFValue NumberInArray(const NDFValue& value, const Arg& arg) {
  const Array& array = *ArrayIn(value, arg);
  if (array.ndim() != 0) {
    Fail(NDF_INVALID_TYPE, "{} must be a number, but is an array of shape {}", arg.info.name,
         array.shape());
  }
  if (RequiresGrad(array) && GradEnabled()) {
    Fail(NDF_INVALID_TYPE,
         "{} is taken as a plain number, so the array given for it would get no gradient; detach "
         "it, or compute with an op that takes it as an array, such as multiply or copy",
         arg.info.name);
  }
  const auto read_as = [&](NDFValueKind kind, DType widest) {
    NDFValue number{.kind = kind, .count = 0, .as = {.integer = 0}};
    Copy(BorrowHost(&number.as, {}, widest), array);
    return number;
  };
  const DType dtype = array.dtype();
  if (kFloatTypes.Has(dtype)) return read_as(NDF_VALUE_FLOAT, DType::kFloat64);
  if (kComplexTypes.Has(dtype)) return read_as(NDF_VALUE_COMPLEX, DType::kComplex128);
  if (dtype == DType::kUInt64) return read_as(NDF_VALUE_UINT, dtype);
  return read_as(dtype == DType::kBool ? NDF_VALUE_BOOL : NDF_VALUE_INT, DType::kInt64);
}

void Bounds::Reject(double value, const char* name) const {
  Refuse("{} must be {}, but is {}", name, description,
         std::isnan(value) ? std::abs(value) : value);
}

void ArgType<bool>::Read(const NDFValue& value, const Arg& arg, bool& out) {
  if (value.kind == NDF_VALUE_ARRAY) return Read(NumberInArray(value, arg), arg, out);
  Expect(NDF_VALUE_BOOL, value, arg, "a bool");
  out = value.as.integer != 0;
}

void ArgType<int64_t>::Read(const NDFValue& value, const Arg& arg, int64_t& out) {
  if (value.kind == NDF_VALUE_ARRAY) return Read(NumberInArray(value, arg), arg, out);
  if (value.kind != NDF_VALUE_UINT) {
    Expect(NDF_VALUE_INT, value, arg, "an integer");
  } else if (!std::in_range<int64_t>(value.as.unsigned_integer)) {
    Refuse("{} must be below 2^63, but is {}", arg.info.name, value.as.unsigned_integer);
  }
  out = value.as.integer;
}

void ArgType<double>::Read(const NDFValue& value, const Arg& arg, double& out) {
  switch (value.kind) {
    case NDF_VALUE_FLOAT: out = value.as.real; break;
    case NDF_VALUE_INT: out = static_cast<double>(value.as.integer); break;
    case NDF_VALUE_UINT: out = static_cast<double>(value.as.unsigned_integer); break;
    case NDF_VALUE_ARRAY: return Read(NumberInArray(value, arg), arg, out);
    default: RefuseKind(value, arg, "a real number");
  }
  arg.bounds.Check(out, arg.info.name);
}

void ArgType<Scalar>::Read(const NDFValue& value, const Arg& arg, Scalar& out) {
  switch (value.kind) {
    case NDF_VALUE_BOOL: out = Scalar(value.as.integer != 0); break;
    case NDF_VALUE_INT: out = Scalar(value.as.integer); break;
    case NDF_VALUE_UINT: out = Scalar(value.as.unsigned_integer); break;
    case NDF_VALUE_FLOAT: out = Scalar(value.as.real); break;
    case NDF_VALUE_COMPLEX:
      out = Scalar(Complex<double>{value.as.real_and_imag[0], value.as.real_and_imag[1]});
      break;
    case NDF_VALUE_ARRAY: return Read(NumberInArray(value, arg), arg, out);
    default: RefuseKind(value, arg, "a number");
  }
}

void ArgType<Dims>::Read(const NDFValue& value, const Arg& arg, Dims& out) {
  if (value.kind == NDF_VALUE_INT || value.kind == NDF_VALUE_UINT) {
    out = {0};
    return ArgType<int64_t>::Read(value, arg, out[0]);
  }
  Expect(NDF_VALUE_INTS, value, arg, "an integer or a list of integers");
  ReadIntegers(value, arg, out);
}

void ArgType<DType>::Read(const NDFValue& value, const Arg& arg, DType& out) {
  Expect(NDF_VALUE_DTYPE, value, arg, "a dtype");
  out = DTypeFromCode(value.as.integer);
}

void ArgType<Device>::Read(const NDFValue& value, const Arg& arg, Device& out) {
  Expect(NDF_VALUE_DEVICE, value, arg, "a device");
  out = Device::From(value.as.device.type, value.as.device.id);
}

void ArgType<const Array*>::Read(const NDFValue& value, const Arg& arg, const Array*& out) {
  Expect(NDF_VALUE_ARRAY, value, arg, "an array");
  const bool is_left_out = value.as.array == nullptr && !arg.is_required();
  out = is_left_out ? nullptr : ArrayIn(value, arg);
}

void ArgType<Generator*>::Read(const NDFValue& value, const Arg& arg, Generator*& out) {
  Expect(NDF_VALUE_GENERATOR, value, arg, "a generator");
  out = GeneratorOf(value.as.generator, arg.info.name);
}

void ArgType<ArrayOrScalar>::Read(const NDFValue& value, const Arg& arg, ArrayOrScalar& out) {
  if (value.kind == NDF_VALUE_ARRAY) {
    out.array = ArrayIn(value, arg);
  } else if (value.kind >= NDF_VALUE_BOOL && value.kind <= NDF_VALUE_COMPLEX) {
    ArgType<Scalar>::Read(value, arg, out.scalar);
  } else {
    RefuseKind(value, arg, "an array or a number");
  }
}

void ArgType<Arrays>::Read(const NDFValue& value, const Arg& arg, Member& out) {
  Expect(NDF_VALUE_LIST, value, arg, "a list of arrays");
  for (const NDFValue& item : ItemsOf(value, arg, value.count)) {
    Expect(NDF_VALUE_ARRAY, item, arg, "made of arrays");
    out.push_back(ArrayIn(item, arg));
  }
}

void ArgType<IndexKey>::Read(const NDFValue& value, const Arg& arg, IndexKey& out) {
  const auto items =
      value.kind == NDF_VALUE_LIST ? ItemsOf(value, arg, value.count) : std::span(&value, 1);
  out.reserve(items.size());
  for (const NDFValue& item : items) ReadIndexItem(item, arg, out.emplace_back());
}

void ArgType<Shard>::Read(const NDFValue& value, const Arg& arg, Shard& out) {
  Expect(NDF_VALUE_SHARD, value, arg, "a shard");
  ReadIntegers(value, arg, out.full_shape);
  out.offset = Dims(value.as.integers + value.count, value.count);
}

void RefuseAllButText(const NDFValue& value, const Arg& arg, void* /*member*/) {
  RefuseKind(value, arg, "a string");
}

int ReadChoice(const NDFValue& value, const Arg& arg) {
  Expect(NDF_VALUE_INT, value, arg, "the name of a choice");
  if (value.as.integer < 0 || value.as.integer >= arg.info.num_choices) {
    Refuse("{} has {} choices, so it cannot be {}", arg.info.name, arg.info.num_choices,
           value.as.integer);
  }
  return static_cast<int>(value.as.integer);
}

std::string ArgType<bool>::Show(const bool& member, const Arg& /*arg*/) {
  return format_as(Scalar(member));
}

std::string ArgType<int64_t>::Show(const int64_t& member, const Arg& /*arg*/) {
  return format_as(Scalar(member));
}

std::string ArgType<double>::Show(const double& member, const Arg& /*arg*/) {
  return format_as(Scalar(member));
}

std::string ArgType<Scalar>::Show(const Scalar& member, const Arg& /*arg*/) {
  return format_as(member);
}

std::string ArgType<ArrayOrScalar>::Show(const ArrayOrScalar& member, const Arg& /*arg*/) {
  return format_as(member.scalar);
}

std::string ArgType<Dims>::Show(const Dims& member, const Arg& /*arg*/) {
  return format_as(member);
}

std::string ArgType<DType>::Show(const DType& member, const Arg& /*arg*/) {
  return fmt::format("'{}'", member);
}

std::string ArgType<Device>::Show(const Device& member, const Arg& /*arg*/) {
  return fmt::format("'{}'", member);
}

std::string ArgType<const Array*>::Show(const Member& /*member*/, const Arg& /*arg*/) {
  return "None";
}

std::string ArgType<Generator*>::Show(const Member& /*member*/, const Arg& /*arg*/) {
  return "None";
}

}  // namespace ndforge
