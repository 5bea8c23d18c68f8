#include "gil.h"
#include "lists.h"

namespace ndf::python {
namespace {

PyObject* NewNumber(float x) { return PyFloat_FromDouble(x); }
PyObject* NewNumber(double x) { return PyFloat_FromDouble(x); }
PyObject* NewNumber(int64_t x) { return PyLong_FromLongLong(x); }
PyObject* NewNumber(uint64_t x) { return PyLong_FromUnsignedLongLong(x); }
PyObject* NewNumber(uint8_t is_true) { return PyBool_FromLong(is_true); }
PyObject* NewNumber(std::complex<double> x) { return PyComplex_FromDoubles(x.real(), x.imag()); }

template <class T>
Object Nest(const NDFArrayInfo& info, const T* first, int axis) {
  if (axis == info.ndim) return Object(NewNumber(*first));
  const int64_t stride = info.size == 0 ? 0 : info.strides[axis];
  if (axis == info.ndim - 1) {
    return NewList(info.shape[axis],
                   [=](int64_t i) { return Object(NewNumber(first[i * stride])); });
  }
  return NewList(info.shape[axis],
                 [&](int64_t i) { return Nest(info, first + i * stride, axis + 1); });
}

// The engine converts to the few types that Python has numbers for.
template <class T>
Object ReadAs(const Array& array, NDFDType dtype) {
  NDFArrayInfo info = array.info();
  Array converted;
  if (info.dtype != dtype || info.device.type != NDF_CPU) {
    static const Op kCopy("array.copy");
    const std::array<NDFValue, 3> values = {Value(array), Value(dtype), Value(kCpu)};
    converted = CallEngine([&] { return kCopy.Invoke(values); });
    info = converted.info();
  }
  return Nest(info, static_cast<const T*>(info.data), 0);
}

}  // namespace

Object ToList(const Array& array) {
  switch (array.dtype()) {
    case NDF_BOOL: return ReadAs<uint8_t>(array, NDF_BOOL);
    case NDF_FLOAT16:
    case NDF_BFLOAT16:
    case NDF_FLOAT32: return ReadAs<float>(array, NDF_FLOAT32);
    case NDF_FLOAT64: return ReadAs<double>(array, NDF_FLOAT64);
    case NDF_COMPLEX64:
    case NDF_COMPLEX128: return ReadAs<std::complex<double>>(array, NDF_COMPLEX128);
    case NDF_UINT64: return ReadAs<uint64_t>(array, NDF_UINT64);
    default: return ReadAs<int64_t>(array, NDF_INT64);
  }
}

}  // namespace ndf::python
