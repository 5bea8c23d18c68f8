#include "number_lists.h"

#include <algorithm>
#include <array>

#include "lists.h"
#include "numbers.h"

namespace ndf::python {
namespace {

// NumPy's float64 is one of Python's floats, but has a dtype to keep.
std::optional<Value> PlainNumber(PyObject* object) {
  return IsPlainNumber(object) ? BuiltinNumber(object) : std::nullopt;
}

// What the first items show. The others are checked against it as they are read.
struct Outline {
  explicit Outline(PyObject* level) {
    for (; IsNested(level); level = Nested(level)[0]) {
      if (ndim == NDF_MAX_NDIM) RefuseDepth();
      sizes[ndim] = Nested(level).size();
      if (sizes[ndim++] == 0) return;
    }
    kind = PlainNumber(level).value_or(Value()).kind;
  }

  std::array<int64_t, NDF_MAX_NDIM> sizes;
  size_t ndim = 0;
  int kind = NDF_VALUE_FLOAT;  // The default kind if the first item is no number.
};

// Calls take(number) on each element in order, until it gives false or an item is neither a number
// nor a list. Returns whether it got to the end.
template <class Take>
bool ForEachNumber(PyObject* object, std::span<const int64_t> shape, Take& take) {
  if (!IsNested(object)) {
    const std::optional<Value> number = PlainNumber(object);
    if (number && !shape.empty()) RefuseRagged();
    return number && take(*number);
  }
  const Nested items(object);
  if (shape.empty() || items.size() != shape[0]) RefuseRagged();
  // No allocation has bounded the number of empty lists, which may all be one, so Ctrl-C must work.
  if (shape[0] == 0) CheckPython(PyErr_CheckSignals());
  const std::span inner = shape.subspan(1);
  for (int64_t i = inner.empty() ? take.ReadWhileExact(items, shape[0]) : 0; i < shape[0]; ++i) {
    PyObject* item = items[i];
    if (item == nullptr) RefuseRagged();  // A signal's handler has shortened the list.
    const std::optional<Value> number = inner.empty() ? PlainNumber(item) : std::nullopt;
    if (!(number ? take(*number) : ForEachNumber(Object::Retain(item).get(), inner, take))) {
      return false;
    }
  }
  return true;
}

// Reads the numbers as T, whose kind is `kind`, and notes the extremes for the engine to check.
template <class T>
struct Reader {
  bool operator()(const Value& number) {
    // The kinds are numbered from the narrowest to the widest.
    if (number.kind > kind) {
      wider = number.kind == NDF_VALUE_UINT && std::real(least) < 0 ? NDF_VALUE_FLOAT : number.kind;
      return false;
    }
    if (kind == NDF_VALUE_UINT && number.kind == NDF_VALUE_INT && number.as.integer < 0) {
      wider = NDF_VALUE_FLOAT;
      return false;
    }
    Store(As(number));
    return true;
  }

  // Most lists hold only floats or only ints. This reads such items, and gives how many it found.
  int64_t ReadWhileExact(Nested items, int64_t size) {
    Reader local = *this;  // No call can change it, so it stays in registers.
    int64_t i = 0;
    for (; i < size; ++i) {
      PyObject* item = items[i];
      if constexpr (std::is_same_v<T, double>) {
        if (PyFloat_CheckExact(item) == 0) break;
        local.Store(PyFloat_AsDouble(item));
      } else if constexpr (std::is_same_v<T, int64_t>) {
        if (PyLong_CheckExact(item) == 0) break;
        int overflow = 0;
        const int64_t value = PyLong_AsLongLongAndOverflow(item, &overflow);
        if (overflow != 0) break;
        local.Store(value);
      } else {
        break;
      }
    }
    *this = local;
    return i;
  }

  void Store(T value) {
    *next++ = value;
    if constexpr (std::is_same_v<T, std::complex<double>>) {
      if (value.imag() != 0) greatest = value;
    } else {
      least = std::min(least, value);
      greatest = value > greatest || value != value ? value : greatest;  // A NaN stays.
    }
  }

  static T As(const Value& number) {
    switch (number.kind) {
      case NDF_VALUE_FLOAT: return static_cast<T>(number.as.real);
      case NDF_VALUE_UINT: return static_cast<T>(number.as.unsigned_integer);
      case NDF_VALUE_COMPLEX:
        if constexpr (std::is_same_v<T, std::complex<double>>) {
          return {number.as.real_and_imag[0], number.as.real_and_imag[1]};
        }
        [[fallthrough]];
      default: return static_cast<T>(number.as.integer);
    }
  }

  int kind;
  T* next;
  int wider = NDF_VALUE_DEFAULT;
  T least{};
  T greatest{};
};

struct Attempt {
  Array array;
  int wider_kind;  // To try next, if there is no array. The default kind if none would do.
};

template <class T>
Attempt ReadAs(PyObject* nested, std::span<const int64_t> shape, int kind, NDFDType exact_dtype,
               std::optional<Value> wanted) {
  static const Op kFull("array.full");
  static const Op kCopy("array.copy");
  Array exact = Array::Empty(shape, exact_dtype);
  Reader<T> reader{.kind = kind, .next = static_cast<T*>(exact.info().data)};
  if (!ForEachNumber(nested, shape, reader)) return {.array = {}, .wider_kind = reader.wider};

  Value dtype = wanted.value_or(Value(exact_dtype));
  // The engine knows the default dtype for a kind of number, and what fits in a dtype.
  for (const T extreme : {reader.greatest, reader.least}) {
    if (dtype.kind != NDF_VALUE_DEFAULT && extreme == T{}) continue;
    const std::array<NDFValue, 3> values = {Value(std::span<const int64_t>()), Value(extreme),
                                            dtype};
    dtype = kFull.Invoke(values).dtype();
  }
  if (dtype.as.integer == exact_dtype) return {.array = std::move(exact), .wider_kind = 0};
  const std::array<NDFValue, 2> values = {Value(exact), dtype};
  return {.array = kCopy.Invoke(values), .wider_kind = 0};
}

// With no `dtype`, the result has the one that the numbers were read in.
std::optional<Array> Read(PyObject* nested, std::optional<Value> dtype) {
  const Outline outline(nested);
  const std::span shape(outline.sizes.data(), outline.ndim);
  // Each attempt stops at the first number of a wider kind.
  for (int kind = outline.kind; kind != NDF_VALUE_DEFAULT;) {
    Attempt attempt = [&] {
      switch (kind) {
        case NDF_VALUE_BOOL: return ReadAs<bool>(nested, shape, kind, NDF_BOOL, dtype);
        case NDF_VALUE_INT: return ReadAs<int64_t>(nested, shape, kind, NDF_INT64, dtype);
        case NDF_VALUE_UINT: return ReadAs<uint64_t>(nested, shape, kind, NDF_UINT64, dtype);
        case NDF_VALUE_FLOAT: return ReadAs<double>(nested, shape, kind, NDF_FLOAT64, dtype);
        default: return ReadAs<std::complex<double>>(nested, shape, kind, NDF_COMPLEX128, dtype);
      }
    }();
    if (attempt.array.handle() != nullptr) return std::move(attempt.array);
    kind = attempt.wider_kind;
  }
  return std::nullopt;
}

}  // namespace

void RefuseRagged() {
  Raise(PyExc_ValueError, "the nested lists are ragged: they differ in length or depth");
}

void RefuseDepth() {
  Raise(PyExc_ValueError, "the lists are nested deeper than %d dimensions", NDF_MAX_NDIM);
}

std::optional<Array> FromNumbers(PyObject* nested, Value dtype) { return Read(nested, dtype); }

std::optional<Array> FromNumbersExactly(PyObject* nested) { return Read(nested, std::nullopt); }

}  // namespace ndf::python
