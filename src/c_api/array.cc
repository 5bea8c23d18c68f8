#include <cstring>
#include <string>
#include <utility>

#include "c_api/arrays.h"
#include "io/print.h"
#include "launch/copy.h"
#include "launch/output.h"
#include "registry/handles.h"

using namespace ndforge;

namespace {

template <class Integer>
int Create(const Integer* shape, int64_t ndim, int dtype, NDFDevice device, NDArrayHandle* out) {
  return Guard([&] {
    NDArrayHandle& result = ClearOutput(out);
    result = ToHandle(Array(DimsOf(shape, ndim, "shape"), DTypeFromCode(dtype),
                            Device::From(device.type, device.id)));
  });
}

void CheckData(const Array& array, const void* data, size_t size) {
  if (std::cmp_not_equal(size, array.size())) {
    Refuse("the data's size is {} elements, but shape {} has {}", size, array.shape(),
           array.size());
  }
  if (data == nullptr && size > 0) Refuse("data is NULL");
}

// Such an array is copied sooner than the caller's memory is described to the backend.
bool IsFewPlainBytes(const Array& x) {
  return x.device().is_cpu() && x.is_contiguous() && x.size() > 0 && x.bytes() <= 8192;
}

NDFArrayInfo InfoOf(const Array& x) {
  NDFArrayInfo info{};
  info.shape = x.shape().data();
  info.strides = x.strides().data();
  info.dtype = -1;
  if (x.is_none()) return info;
  info.data = x.data();
  info.size = x.size();
  info.storage = x.storage().data();
  info.storage_bytes = x.storage().bytes();
  info.device = {.type = x.device().type, .id = x.device().id};
  info.ndim = x.ndim();
  info.dtype = static_cast<int>(x.dtype());
  info.is_contiguous = static_cast<int>(x.is_contiguous());
  info.is_read_only = static_cast<int>(x.is_read_only());
  return info;
}

}  // namespace

int NDFArrayCreate(const int64_t* shape, int ndim, int dtype, NDFDevice device,
                   NDArrayHandle* out) {
  return Create(shape, ndim, dtype, device, out);
}

int MXNDArrayCreate(const mx_uint* shape, mx_uint ndim, int dev_type, int dev_id,
                    int /*delay_alloc*/, NDArrayHandle* out) {
  return Create(shape, ndim, NDF_FLOAT32, {.type = dev_type, .id = dev_id}, out);
}

int MXNDArrayCreateEx(const mx_uint* shape, mx_uint ndim, int dev_type, int dev_id,
                      int /*delay_alloc*/, int dtype, NDArrayHandle* out) {
  return Create(shape, ndim, dtype, {.type = dev_type, .id = dev_id}, out);
}

int MXNDArrayCreateNone(NDArrayHandle* out) {
  return Guard([&] {
    NDArrayHandle& result = ClearOutput(out);
    result = ToHandle(Array());
  });
}

int NDFArrayRetain(NDArrayHandle array) {
  return Guard([&] { FromHandle(array, "array").Retain(); });
}

int MXNDArrayFree(NDArrayHandle array) {
  return Catch([&] {
    if (array != nullptr) FromHandle(array, "array").Release();
  });
}

int NDFArrayGetInfo(NDArrayHandle array, NDFArrayInfo* out) {
  return Catch([&] { Deref(out, "out") = InfoOf(FromHandle(array, "array").array); });
}

int MXNDArrayGetShape(NDArrayHandle array, mx_uint* out_ndim, const mx_uint** out_dims) {
  return Guard([&] {
    const Dims& shape = FromHandle(array, "array").array.shape();
    Deref(out_ndim, "out_ndim") = shape.size();
    Deref(out_dims, "out_dims") = ShapeAs<mx_uint>(shape);
  });
}

int MXNDArrayGetDType(NDArrayHandle array, int* out) {
  return Guard([&] { Deref(out, "out") = InfoOf(FromHandle(array, "array").array).dtype; });
}

int MXNDArrayGetContext(NDArrayHandle array, int* out_dev_type, int* out_dev_id) {
  return Guard([&] {
    const NDFDevice device = InfoOf(FromHandle(array, "array").array).device;
    Deref(out_dev_type, "out_dev_type") = device.type;
    Deref(out_dev_id, "out_dev_id") = device.id;
  });
}

int MXNDArraySyncCopyFromCPU(NDArrayHandle array, const void* data, size_t size) {
  return Guard([&] {
    const Array& x = ArrayOf(array, "array");
    RequireWritable(x, "the array");
    CheckData(x, data, size);
    if (IsFewPlainBytes(x)) {
      std::memmove(x.data(), data, x.bytes());
      x.storage().NoteWrite();
    } else {
      Copy(x, BorrowHost(data, x.shape(), x.dtype()));
    }
  });
}

int MXNDArraySyncCopyToCPU(NDArrayHandle array, void* data, size_t size) {
  return Guard([&] {
    const Array& x = ArrayOf(array, "array");
    CheckData(x, data, size);
    if (IsFewPlainBytes(x)) {
      std::memmove(data, x.data(), x.bytes());
    } else {
      Copy(BorrowHost(data, x.shape(), x.dtype()), x);
    }
  });
}

int MXNDArraySlice(NDArrayHandle array, mx_uint begin, mx_uint end, NDArrayHandle* out) {
  return CreateView(array, out, [&](const Array& x) { return mxnet::SliceRows(x, begin, end); });
}

int MXNDArrayAt(NDArrayHandle array, mx_uint index, NDArrayHandle* out) {
  return CreateView(array, out, [&](const Array& x) { return mxnet::RowAt(x, index); });
}

int MXNDArrayReshape(NDArrayHandle array, int ndim, int* dims, NDArrayHandle* out) {
  return CreateView(array, out,
                    [&](const Array& x) { return mxnet::Reshape(x, DimsOf(dims, ndim, "dims")); });
}

int NDFArrayToString(NDArrayHandle array, int indent, const char** out) {
  return Guard([&] {
    thread_local Scratch<std::string> scratch;
    const char*& result = ClearOutput(out);
    *scratch = Print(ArrayOf(array, "array"), indent);
    result = scratch->c_str();
  });
}
