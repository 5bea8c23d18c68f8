#include "support/handles.h"

#include <numeric>

namespace ndforge::test {

Shape Array::shape() const {
  const NDFArrayInfo array = info();
  return {array.shape, array.shape + array.ndim};
}

Shape Array::strides() const {
  const NDFArrayInfo array = info();
  return {array.strides, array.strides + array.ndim};
}

State StateOf(NDFGeneratorHandle generator) {
  State state;
  Check(NDFGeneratorGetState(generator, &state.seed, &state.draw));
  return state;
}

Array Empty(const Shape& shape, NDFDType dtype, NDFDevice device) {
  return GetArray(NDFArrayCreate, shape.data(), static_cast<int>(shape.size()), dtype, device);
}

Array FromBytes(const Bytes& bytes, const Shape& shape, NDFDType dtype, NDFDevice device) {
  Array array = Empty(shape, dtype, device);
  Check(MXNDArraySyncCopyFromCPU(array, bytes.data(), bytes.size() / SizeOf(dtype)));
  return array;
}

Array FromValues(const Values& values, const Shape& shape, NDFDType dtype, NDFDevice device) {
  return FromBytes(Encode(dtype, values), shape, dtype, device);
}

Array Filled(double value, const Shape& shape, NDFDType dtype, NDFDevice device) {
  return FromValues(Values(CountOf(shape), value), shape, dtype, device);
}

Array Iota(const Shape& shape, NDFDType dtype, NDFDevice device) {
  Values values(CountOf(shape));
  std::iota(values.begin(), values.end(), 0);
  return FromValues(values, shape, dtype, device);
}

Bytes ToBytes(const Array& array) {
  Bytes bytes(array.size() * SizeOf(array.dtype()));
  Check(MXNDArraySyncCopyToCPU(array, bytes.data(), array.size()));
  return bytes;
}

Values ToValues(const Array& array) { return Decode(array.dtype(), ToBytes(array)); }

void PrintTo(const Array& array, std::ostream* out) {
  const char* text = nullptr;
  *out << (NDFArrayToString(array, 0, &text) == 0 ? text : MXGetLastError());
}

void PrintTo(const State& state, std::ostream* out) {
  *out << "(seed " << state.seed << ", draw " << state.draw << ")";
}

}  // namespace ndforge::test
