#include <dlpack/dlpack.h>

#include <memory>

#include "autograd/saved_value.h"
#include "c_api/arrays.h"
#include "c_api_mxnet.h"
#include "io/elements.h"
#include "io/params.h"
#include "mxnet/modes.h"

using namespace ndforge;

namespace {

template <class Integer>
int GetShape(NDArrayHandle array, int* ndim, const Integer** dims) {
  return Guard([&] {
    const Array& x = FromHandle(array, "array").array;
    Deref(dims, "dims") = ShapeAs<Integer>(x.shape());
    Deref(ndim, "ndim") = x.is_none() && mxnet::modes.has_numpy_shapes() ? -1 : x.ndim();
  });
}

std::unique_ptr<MemorySource> SourceOf(const void* bytes, size_t size) {
  return std::make_unique<MemorySource>(
      ListOf(static_cast<const std::byte*>(bytes), static_cast<int64_t>(size), "bytes"));
}

// Outlives the struct that it copies, and gives its deleter the copy.
struct LastingTensor {
  DLManagedTensor wrapper;
  DLManagedTensor original;
};

}  // namespace

int MXNDArrayCreateEx64(const int64_t* shape, int ndim, int dev_type, int dev_id,
                        int /*delay_alloc*/, int dtype, NDArrayHandle* out) {
  return NDFArrayCreate(shape, ndim, dtype, {.type = dev_type, .id = dev_id}, out);
}

int MXNDArraySlice64(NDArrayHandle array, int64_t begin, int64_t end, NDArrayHandle* out) {
  return CreateView(array, out, [&](const Array& x) { return mxnet::SliceRows(x, begin, end); });
}

int MXNDArrayAt64(NDArrayHandle array, int64_t index, NDArrayHandle* out) {
  return CreateView(array, out, [&](const Array& x) { return mxnet::RowAt(x, index); });
}

int MXNDArrayReshape64(NDArrayHandle array, int ndim, int64_t* dims, bool reverse,
                       NDArrayHandle* out) {
  return CreateView(array, out, [&](const Array& x) {
    return mxnet::Reshape(x, DimsOf(dims, ndim, "dims"), reverse);
  });
}

int MXNDArrayGetShapeEx(NDArrayHandle array, int* ndim, const int** dims) {
  return GetShape(array, ndim, dims);
}

int MXNDArrayGetShapeEx64(NDArrayHandle array, int* ndim, const int64_t** dims) {
  return GetShape(array, ndim, dims);
}

int MXNDArrayGetStorageType(NDArrayHandle array, int* out) {
  return Guard([&] { Deref(out, "out") = FromHandle(array, "array").array.is_none() ? -1 : 0; });
}

int MXNDArrayGetData(NDArrayHandle array, void** out) {
  return Guard([&] {
    const Array& x = FromHandle(array, "array").array;
    if (!x.is_contiguous())
      Refuse("the array has strides {}, which a pointer cannot convey", x.strides());
    if (!x.is_none()) BeginExport(x);  // For as long as the memory lasts.
    Deref(out, "out") = x.data();
  });
}

int MXShallowCopyNDArray(NDArrayHandle array, NDArrayHandle* out) {
  return Guard([&] {
    NDArrayHandle& result = ClearOutput(out);
    result = ToHandle(FromHandle(array, "array").array);
  });
}

int MXNDArraySaveRawBytes(NDArrayHandle array, size_t* size, const char** out) {
  return Guard([&] {
    thread_local Scratch<std::string> scratch;
    MemorySink sink;
    params::WriteRecord(FromHandle(array, "array").array, sink);
    *scratch = std::move(sink.bytes());
    Deref(size, "size") = scratch->size();
    Deref(out, "out") = scratch->data();
  });
}

int MXNDArrayLoadFromRawBytes(const void* bytes, size_t size, NDArrayHandle* out) {
  return Guard([&] {
    NDArrayHandle& result = ClearOutput(out);
    const auto source = SourceOf(bytes, size);
    ByteReader reader(*source);
    const StoredArray stored = params::ParseRecord(reader);
    if (!stored.dtype && stored.foreign_type != params::kNone) {
      Fail(NDF_UNSUPPORTED, "the bytes hold a {} array, which is unsupported", stored.foreign_type);
    }
    const ReadTask task{&stored,
                        stored.dtype ? Array(stored.dims(), *stored.dtype, Device()) : Array()};
    ElementReader({&task, 1}).Run(*source);
    result = ToHandle(task.array);
  });
}

int MXNDArrayLoadFromBuffer(const void* bytes, size_t size, mx_uint* count, NDArrayHandle** arrays,
                            mx_uint* num_names, const char*** names) {
  return LoadAll([&] { return Checkpoint(SourceOf(bytes, size), "the buffer"); }, count, arrays,
                 num_names, names);
}

int MXNDArrayFromDLPackEx(DLManagedTensor* tensor, bool is_transient, NDArrayHandle* out) {
  if (!is_transient || tensor == nullptr) return MXNDArrayFromDLPack(tensor, out);
  LastingTensor* lasting = nullptr;
  if (Guard([&] { lasting = new LastingTensor{*tensor, *tensor}; }) != 0) return -1;
  lasting->wrapper.manager_ctx = lasting;
  lasting->wrapper.deleter = [](DLManagedTensor* self) {
    const std::unique_ptr<LastingTensor> owned(static_cast<LastingTensor*>(self->manager_ctx));
    if (owned->original.deleter != nullptr) owned->original.deleter(&owned->original);
  };
  return MXNDArrayFromDLPack(&lasting->wrapper, out);
}
