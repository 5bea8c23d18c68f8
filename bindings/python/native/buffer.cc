#include "buffer.h"

#include <array>
#include <memory>

#include "capsule.h"
#include "dtypes.h"
#include "gil.h"

namespace ndf::python {
namespace {

static_assert(std::is_same_v<Py_ssize_t, int64_t>, "shapes are shared as they are");

// The struct module's codes, by dtype. It has none for bfloat16.
constexpr auto kFormats = std::to_array<const char*>(
    {"f", "d", "e", "B", "i", "b", "l", "?", "h", "H", "I", "L", nullptr, "Zf", "Zd"});

using ByteStrides = std::array<Py_ssize_t, NDF_MAX_NDIM>;

bool Wants(int flags, int request) { return (flags & request) == request; }

void Describe(const NDFArrayInfo& info, Py_buffer& view, int flags) {
  if (info.device.type == NDF_META) Raise(PyExc_BufferError, "a meta array has no memory to share");
  if (info.device.type != NDF_CPU)
    Raise(PyExc_BufferError, "the array is on a GPU; copy it to the CPU");
  if (kFormats[info.dtype] == nullptr) {
    Raise(PyExc_BufferError, "the buffer protocol has no bfloat16; use DLPack, or convert it");
  }
  if (Wants(flags, PyBUF_WRITABLE) && info.is_read_only != 0) {
    Raise(PyExc_BufferError, "the array is read-only");
  }
  // torch.asarray() asks so, and then takes the bytes for float32 whatever they are.
  if (!Wants(flags, PyBUF_FORMAT)) {
    Raise(PyExc_BufferError,
          "the array was asked for bytes with no dtype; pass memoryview(x) to give it as raw "
          "bytes, or use from_dlpack(x) to give it as a tensor");
  }
  auto strides = std::make_unique<ByteStrides>();
  view.itemsize = ItemSize(static_cast<NDFDType>(info.dtype));
  for (int axis = 0; axis < info.ndim; ++axis)
    (*strides)[axis] = info.strides[axis] * view.itemsize;
  view.buf = info.data != nullptr ? info.data : strides.get();  // Consumers dislike null.
  view.len = info.size * view.itemsize;
  view.readonly = info.is_read_only;
  view.ndim = info.ndim;
  view.format = const_cast<char*>(kFormats[info.dtype]);
  view.shape = const_cast<int64_t*>(info.shape);
  view.strides = strides->data();
  view.suboffsets = nullptr;

  const auto lacks = [&](bool is_wanted, char order) {
    return is_wanted && PyBuffer_IsContiguous(&view, order) == 0;
  };
  if (lacks(!Wants(flags, PyBUF_STRIDES) || Wants(flags, PyBUF_C_CONTIGUOUS), 'C') ||
      lacks(Wants(flags, PyBUF_F_CONTIGUOUS), 'F') ||
      lacks(Wants(flags, PyBUF_ANY_CONTIGUOUS), 'A')) {
    Raise(PyExc_BufferError, "the array is not contiguous in the order asked for; copy it first");
  }
  if (!Wants(flags, PyBUF_STRIDES)) view.strides = nullptr;
  if (!Wants(flags, PyBUF_ND)) {
    view.shape = nullptr;
    view.ndim = 1;
  }
  view.internal = strides.release();
}

}  // namespace

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  view->obj = Guard([&] {
    const Array& array = SelfArray(self);
    RequireExportable(array);
    Describe(array.info(), *view, flags);
    std::unique_ptr<ByteStrides> strides(static_cast<ByteStrides*>(view->internal));
    Check(CallEngine([&] { return NDFArrayBeginAccess(array.handle()); }));
    view->internal = strides.release();
    return Object::Retain(self);
  });
  return view->obj != nullptr ? 0 : -1;
}

void ReleaseBuffer(PyObject* self, Py_buffer* view) {
  NDFArrayEndAccess(SelfArray(self).handle());
  delete static_cast<ByteStrides*>(view->internal);
}

Object ToBytes(const Array& array) {
  Object bytes(PyBytes_FromStringAndSize(nullptr, array.size() * ItemSize(array.dtype())));
  CallEngine([&, data = PyBytes_AsString(bytes.get())] { array.CopyTo(data, array.size()); });
  return bytes;
}

void CopyFromBytes(const Array& array, PyObject* bytes) {
  const int64_t wanted = array.size() * ItemSize(array.dtype());
  if (const Py_ssize_t size = CheckPython(PyBytes_Size(bytes)); size != wanted) {
    Raise(PyExc_ValueError, "the array has %zd bytes, but the data has %zd", wanted, size);
  }
  CallEngine([&, data = PyBytes_AsString(bytes)] { array.CopyFrom(data, array.size()); });
}

}  // namespace ndf::python
