// Nested lists that hold arrays, NumPy's scalars or other sequences, besides numbers.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "borrowed.h"
#include "capsule.h"
#include "dtypes.h"
#include "gil.h"
#include "lists.h"
#include "number_lists.h"
#include "numbers.h"
#include "numpy_arrays.h"

namespace ndf::python {
namespace {

bool IsSame(NDFDevice a, NDFDevice b) { return a.type == b.type && a.id == b.id; }

// An op may take long, and so release the GIL.
Array Run(const Op& op, std::initializer_list<NDFValue> values) {
  return CallEngine([&] { return op.Invoke(values); });
}

Array Converted(Array x, NDFDType dtype, NDFDevice device) {
  static const Op kCopy("array.copy");
  if (x.dtype() == dtype && IsSame(x.device(), device)) return x;
  return Run(kCopy, {Value(x), Value(dtype), Value(device)});
}

Array Reshaped(const Array& x, std::span<const int64_t> shape) {
  static const Op kReshape("array.reshape");
  return Run(kReshape, {Value(x), Value(shape)});
}

Array NoElements(NDFDType dtype) { return Array::Empty(std::array<int64_t, 1>{0}, dtype); }

// The engine's rule, for an array and another array or a number.
NDFDType Promote(NDFDType dtype, const Value& other) {
  static const Op kMultiply("math.multiply");
  return Run(kMultiply, {Value(NoElements(dtype)), other}).dtype();
}

// Whether narrowing has made any number infinite, or zero.
bool LeftRange(const Array& narrowed, const Array& exact) {
  static const Op kAbs("math.abs");
  static const Op kEqual("math.equal");
  static const Op kArrayEqual("math.array_equal");
  return std::ranges::any_of(std::array{0.0, HUGE_VAL}, [&](double end) {
    const auto is_at_end = [&](const Array& x) {
      return Run(kEqual, {Value(Run(kAbs, {Value(x)})), Value(end)});
    };
    const Array agree = Run(kArrayEqual, {Value(is_at_end(narrowed)), Value(is_at_end(exact))});
    return ToList(agree).get() != Py_True;
  });
}

// Nothing unless the object is a tensor or a buffer that we can read.
std::optional<Array> ArrayIn(PyObject* object) {
  if (const Array* ours = UnwrapArray(object)) return *ours;
  if (!HasDLPack(object)) {
    if (PyObject_CheckBuffer(object) == 0 || PyBytes_Check(object) != 0 ||
        PyObject_HasAttrString(object, "dtype") != 0) {
      return std::nullopt;
    }
    return RequireArray(Call(Import("ndforge._convert", "asarray").get(), object).get());
  }
  try {
    if (!IsTorchTensor(object)) return ImportToRead(object);
    RefuseIfTorchRecords(object);
    const Object unconjugated(PyObject_CallMethod(object, "resolve_conj", nullptr));
    return ImportDetached(
        Object(PyObject_CallMethod(unconjugated.get(), "resolve_neg", nullptr)).get());
  } catch (const PythonError&) {
    if (PyErr_ExceptionMatches(PyExc_BufferError) == 0) throw;
    PyErr_Clear();  // It may still list its elements, as NumPy's arrays of objects do.
  } catch (const Error& error) {
    if (error.kind() != NDF_DEVICE_ERROR) throw;  // So may a CUDA tensor, if we lack the add-on.
  }
  return std::nullopt;
}

// The list or the number that a range, a series of pandas and the like stand for.
Object Listed(PyObject* object) {
  Object listed;
  if (PyObject_HasAttrString(object, "tolist") != 0) {
    listed = Object(PyObject_CallMethod(object, "tolist", nullptr));
  } else if (PySequence_Check(object) != 0 && PyUnicode_Check(object) == 0 &&
             PyBytes_Check(object) == 0) {
    listed = Object(PySequence_List(object));
  }
  if (listed.get() == nullptr || !(IsNested(listed.get()) || BuiltinNumber(listed.get()))) {
    Raise(PyExc_TypeError, "cannot make an array from %s; its elements must be numbers",
          TypeName(object));
  }
  return listed;
}

// The same value, but not of a subclass.
Object AsPlainNumber(PyObject* number) {
  if (IsPlainNumber(number)) return Object::Retain(number);
  if (PyLong_Check(number) != 0) return Object(PyNumber_Index(number));
  if (PyFloat_Check(number) != 0) return Object(PyFloat_FromDouble(PyFloat_AsDouble(number)));
  return Object(
      PyComplex_FromDoubles(PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)));
}

// The numbers and arrays in nested lists, in row-major order.
class Items {
 public:
  explicit Items(PyObject* nested) { Visit(nested, 0); }

  // By ordinary ops, so that gradients flow back to the arrays.
  Array Join(std::optional<NDFDType> wanted) const {
    static const Op kConcat("array.concat");
    static const Op kSlice("array.slice");
    const Array numbers = wanted ? NumbersAs(*wanted) : PromotedNumbers();
    if (arrays_.empty()) return Reshaped(numbers, shape_);

    std::vector<Array> parts;
    const auto add = [&, dtype = numbers.dtype()](Array part) {
      const int64_t size = part.size();
      parts.push_back(Reshaped(Converted(std::move(part), dtype, device_), {&size, 1}));
    };
    int64_t start = 0;
    const auto add_numbers = [&](int64_t stop) {
      if (stop > start) add(kSlice({{"x", numbers}, {"start", start}, {"stop", stop}}));
      start = stop;
    };
    for (const auto& [array, numbers_before] : arrays_) {
      add_numbers(numbers_before);
      add(array);
    }
    add_numbers(numbers.size());
    std::vector<NDFValue> values(parts.size());
    std::ranges::transform(parts, values.begin(), [](const Array& part) { return Value(part); });
    return Reshaped(Run(kConcat, {Value::List(values)}), shape_);
  }

 private:
  struct Placed {
    Array array;
    int64_t numbers_before;
  };

  void Visit(PyObject* object, size_t depth) {
    if (IsNested(object)) return VisitList(object, depth);
    const std::optional<NDFDType> dtype = DTypeOfNumPyScalar(object);
    if (dtype) NoteDType(*dtype);
    if (const std::optional<Value> number = BuiltinNumber(object)) {
      if (!dtype) widest_kind_ = std::max(widest_kind_, number->kind);
      return AddNumber(object, depth);
    }
    if (dtype) return AddNumber(Listed(object).get(), depth);
    RefuseIfMasked(object);
    if (std::optional<Array> array = ArrayIn(object)) return AddArray(std::move(*array), depth);
    if (PyObject_HasAttrString(object, "dtype") != 0) {
      const std::optional<NDFDType> own =
          MatchingDType(Object::Retain(object).Attribute("dtype").get());
      if (own) NoteDType(*own);
    }
    Visit(Listed(object).get(), depth);
  }

  void VisitList(PyObject* list, size_t depth) {
    // Lists that hold each other many times over may be endless in effect, so Ctrl-C must work.
    CheckPython(PyErr_CheckSignals());
    const Object items(PySequence_Tuple(list));  // An item's methods could change the list.
    const Py_ssize_t size = PyTuple_Size(items.get());
    NoteAxis(depth, size);
    if (size == 0) NoteEnd(depth + 1);
    for (Py_ssize_t i = 0; i < size; ++i) Visit(PyTuple_GetItem(items.get(), i), depth + 1);
  }

  void AddNumber(PyObject* number, size_t depth) {
    NoteEnd(depth);
    CheckPython(PyList_Append(numbers_.get(), AsPlainNumber(number).get()));
  }

  void AddArray(Array array, size_t depth) {
    for (const int64_t size : array.shape()) NoteAxis(depth++, size);
    NoteEnd(depth);
    NoteDType(array.dtype());
    if (device_.type == NDF_CPU) device_ = array.device();
    arrays_.push_back({std::move(array), PyList_Size(numbers_.get())});
  }

  // The first items give the shape, and the others must agree.
  void NoteAxis(size_t depth, int64_t size) {
    if (has_shape_) {
      if (depth >= shape_.size() || shape_[depth] != size) RefuseRagged();
      return;
    }
    if (depth == NDF_MAX_NDIM) RefuseDepth();
    shape_.push_back(size);
  }

  void NoteEnd(size_t depth) {
    if (depth != shape_.size()) RefuseRagged();
    has_shape_ = true;
  }

  void NoteDType(NDFDType dtype) {
    if (std::ranges::find(dtypes_, dtype) == dtypes_.end()) dtypes_.push_back(dtype);
  }

  Array NumbersAs(Value dtype) const {
    return FromNumbers(numbers_.get(), dtype).value_or(Array());
  }

  // In the dtype of the whole. Python's numbers widen that only by their kind, or to be in range.
  Array PromotedNumbers() const {
    if (dtypes_.empty()) return NumbersAs(Value());
    NDFDType dtype = dtypes_[0];
    for (const NDFDType other : std::span(dtypes_).subspan(1)) {
      dtype = Promote(dtype, NoElements(other));
    }
    if (widest_kind_ == NDF_VALUE_DEFAULT) return NumbersAs(dtype);

    dtype = Promote(dtype, NDFValue{.kind = widest_kind_, .count = 0, .as = {.real_and_imag = {}}});
    const Array exact = FromNumbersExactly(numbers_.get()).value_or(Array());
    try {
      if (Array numbers = NumbersAs(dtype); !LeftRange(numbers, exact)) return numbers;
    } catch (const Error& error) {
      if (error.kind() != NDF_INVALID_ARGUMENT) throw;
    }
    return NumbersAs(Promote(dtype, NoElements(exact.dtype())));
  }

  std::vector<int64_t> shape_;
  bool has_shape_ = false;
  Object numbers_{PyList_New(0)};
  int widest_kind_ = NDF_VALUE_DEFAULT;  // Of the numbers that have no dtype.
  std::vector<Placed> arrays_;
  std::vector<NDFDType> dtypes_;
  NDFDevice device_ = kCpu;  // The first GPU, if an array is on one.
};

}  // namespace

Array FromList(PyObject* nested, PyObject* dtype) {
  const auto wanted = dtype == Py_None ? std::nullopt : std::optional(DTypeOf(dtype));
  std::optional<Array> array = FromNumbers(nested, wanted ? Value(*wanted) : Value());
  return array ? std::move(*array) : Items(nested).Join(wanted);
}

Array OnDevice(Array array, NDFDevice device) {
  const NDFDType dtype = array.dtype();
  return Converted(std::move(array), dtype, device);
}

}  // namespace ndf::python
