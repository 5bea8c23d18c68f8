#include "capsule.h"

#include <algorithm>
#include <array>

#include "borrowed.h"
#include "gil.h"
#include "numpy_arrays.h"

namespace ndf::python {
namespace {

template <class Managed>
constexpr bool kIsVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* kFresh = kIsVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsed = kIsVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

// The protocol's numbers for CUDA streams. Others are addresses.
constexpr intptr_t kNoOrdering = -1;
constexpr intptr_t kLegacyStream = 1;

// Where the protocol is concerned, what we cannot do is a BufferError.
template <class Body>
auto AsBufferError(const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    if (error.kind() != NDF_UNSUPPORTED) throw;
    Raise(PyExc_BufferError, "%s", error.what());
  }
}

std::array<int, 2> PairOf(PyObject* tuple, const char* what) {
  std::array<int, 2> pair{};
  if (PyTuple_Check(tuple) == 0 || PyArg_ParseTuple(tuple, "ii", pair.data(), &pair[1]) == 0) {
    Raise(PyExc_TypeError, "%s must be a tuple of two integers, not %R", what, tuple);
  }
  return pair;
}

template <class Managed>
Object ToCapsule(Managed* tensor) {
  PyObject* capsule = PyCapsule_New(tensor, kFresh<Managed>, [](PyObject* self) {
    if (PyCapsule_IsValid(self, kFresh<Managed>) == 0) return;  // A consumer owns it now.
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, kFresh<Managed>));
    unused->deleter(unused);
  });
  if (capsule == nullptr) tensor->deleter(tensor);
  return Object(capsule);
}

// Null unless the capsule holds an unconsumed tensor of this kind.
template <class Managed>
Managed* Consume(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kFresh<Managed>) == 0) return nullptr;
  auto* tensor = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kFresh<Managed>));
  PyCapsule_SetName(capsule, kUsed<Managed>);
  return tensor;
}

void OrderConsumer(NDFDevice device, PyObject* stream) {
  if (device.type == NDF_CPU) {
    if (stream != Py_None)
      Raise(PyExc_ValueError, "stream must be None on the CPU, not %R", stream);
    return;
  }
  if (stream != Py_None && PyLong_Check(stream) == 0) {
    Raise(PyExc_TypeError, "stream must be an integer or None, not %s", TypeName(stream));
  }
  const intptr_t number = stream == Py_None ? kLegacyStream : PyLong_AsSsize_t(stream);
  if (PyErr_Occurred() != nullptr) throw PythonError();
  if (number == kNoOrdering) return;
  if (number <= 0) {
    Raise(PyExc_ValueError, "stream %R is not allowed; CUDA's default streams are 1 and 2", stream);
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's own handles for those two are 1 and 2.
  Check(NDFStreamWait(device.id, reinterpret_cast<void*>(number)));
}

bool HasNegativeStrides(const NDFArrayInfo& info) {
  return std::any_of(info.strides, info.strides + info.ndim,
                     [](int64_t stride) { return stride < 0; });
}

// PyTorch aborts the process on a negative stride, and a producer cannot tell who is asking. Nor
// will a copy do unless one is asked for: PyTorch would let it be written, even if it is flagged.
Array WithPositiveStrides(Array array) {
  static const Op kSlice("array.slice");
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (array.strides()[axis] >= 0) continue;
    if (array.shape()[axis] > 1 && array.size() > 0) {
      Raise(PyExc_BufferError,
            "a view with negative strides cannot be shared through DLPack; pass copy=True, or "
            "share it with numpy()");
    }
    array = kSlice({{"x", array}, {"axis", axis}, {"step", -1}});
  }
  return array;
}

// The stream that a producer must order its writes before.
Object StreamFor(PyObject* producer) {
  static PyObject* const kDevice = Name("__dlpack_device__");
  const auto [type, id] = PairOf(CallMethod(producer, kDevice).get(), "__dlpack_device__()");
  if (type != kDLCUDA && type != kDLCUDAManaged) return Object::Retain(Py_None);
  void* ours = Get<void*>(NDFGetStream, id);
  return Object(ours == nullptr ? PyLong_FromLong(kLegacyStream) : PyLong_FromVoidPtr(ours));
}

Object RequestCapsule(PyObject* producer, const Object& stream) {
  static PyObject* const kMethod = Name("__dlpack__");
  static PyObject* const kVersion =
      Py_BuildValue("(ii)", DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION);
  static PyObject* const kKeywords = Py_BuildValue("(NN)", Name("stream"), Name("max_version"));
  static PyObject* const kOldKeywords = Py_BuildValue("(N)", Name("stream"));

  const std::array arguments = {producer, stream.get(), kVersion};
  PyObject* capsule = PyObject_VectorcallMethod(kMethod, arguments.data(), 1, kKeywords);
  if (capsule == nullptr && PyErr_ExceptionMatches(PyExc_TypeError) != 0) {
    PyErr_Clear();  // This is how the protocol finds a producer from before max_version.
    capsule = PyObject_VectorcallMethod(kMethod, arguments.data(), 1, kOldKeywords);
  }
  return Object(capsule);
}

DLManagedTensorVersioned* TakeTensor(PyObject* capsule, bool is_unversioned_writable) {
  if (auto* tensor = Consume<DLManagedTensorVersioned>(capsule)) return WithSafeDeleter(tensor);
  if (auto* tensor = Consume<DLManagedTensor>(capsule)) {
    return WithSafeDeleter(tensor, !is_unversioned_writable);
  }
  if (PyCapsule_IsValid(capsule, kUsed<DLManagedTensorVersioned>) != 0 ||
      PyCapsule_IsValid(capsule, kUsed<DLManagedTensor>) != 0) {
    Raise(PyExc_ValueError, "this DLPack capsule has been consumed already; each works only once");
  }
  Raise(PyExc_TypeError, "expected a DLPack capsule, but got %R", capsule);
}

Array FromTensor(DLManagedTensorVersioned* tensor) {
  return AsBufferError([&] { return Array::FromDLPack(tensor); });
}

// It is always on the CPU, so there is no device to ask about.
Array FromNumPy(PyObject* array, uint64_t more_flags = 0) {
  // NumPy does not export the bfloat16 that ml_dtypes adds to it.
  if (HoldsBFloat16(array)) {
    const Array bits =
        FromNumPy(Object(PyObject_CallMethod(array, "view", "s", "uint16")).get(), more_flags);
    return Op("array.bitcast")({{"x", bits}, {"dtype", NDF_BFLOAT16}});
  }
  auto* tensor = TakeTensor(RequestCapsule(array, Object::Retain(Py_None)).get(), true);
  tensor->flags |= more_flags;
  return FromTensor(tensor);
}

Array FromProducer(PyObject* producer, bool is_unversioned_writable, PyObject* error_if_copied) {
  auto* tensor =
      TakeTensor(RequestCapsule(producer, StreamFor(producer)).get(), is_unversioned_writable);
  const bool is_copied = (tensor->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0;
  if (is_copied) tensor->flags |= DLPACK_FLAG_BITMASK_READ_ONLY;  // Writes would be lost.
  Array array = FromTensor(tensor);
  if (is_copied && error_if_copied != Py_None) {
    Raise(error_if_copied, "copy is False, but the %s could give only a copy", TypeName(producer));
  }
  return array;
}

}  // namespace

void RequireExportable(const Array& array) {
  if (array.requires_grad() && Get<int>(NDFGetGradEnabled) != 0) {
    Raise(PyExc_BufferError,
          "the array requires a gradient, which cannot flow through another library; call "
          "detach() on it first");
  }
}

Object ExportCapsule(const Array& array, PyObject* stream, PyObject* max_version,
                     PyObject* dl_device, PyObject* copy) {
  RequireExportable(array);
  const NDFArrayInfo info = array.info();
  if (info.device.type == NDF_META) Raise(PyExc_BufferError, "a meta array has no memory to share");
  const bool is_versioned = max_version != Py_None && PairOf(max_version, "max_version")[0] >= 1;
  NDFDevice target = info.device;
  if (dl_device != Py_None) {
    const auto [type, id] = PairOf(dl_device, "dl_device");
    if (type != kDLCPU && type != kDLCUDA) {
      Raise(PyExc_BufferError, "cannot export to DLPack device type %d; use the CPU or CUDA", type);
    }
    target = {.type = type, .id = type == kDLCPU ? 0 : id};
  }
  const bool wants_copy = copy != Py_None && CheckPython(PyObject_IsTrue(copy)) != 0;
  const bool moves = target.type != info.device.type || target.id != info.device.id;
  if (copy != Py_None && !wants_copy && (moves || info.is_read_only != 0)) {
    Raise(PyExc_BufferError, "copy is False, but %s needs a copy",
          moves ? "another device" : "a read-only array, which the consumer might write,");
  }
  const bool copies = wants_copy || moves;
  const bool is_shared = !copies && info.is_read_only == 0;
  Array exported = is_shared && HasNegativeStrides(info) ? WithPositiveStrides(array) : array;
  if (copies) {
    exported = CallEngine([&] { return Op("array.copy")({{"x", array}, {"device", target}}); });
  }
  Object capsule;
  if (is_versioned) {
    // The engine itself copies a read-only array.
    DLManagedTensorVersioned* tensor = CallEngine([&] { return exported.ToDLPack(); });
    if (copies) tensor->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    capsule = ToCapsule(tensor);
  } else {
    capsule = ToCapsule(
        AsBufferError([&] { return Get<DLManagedTensor*>(MXNDArrayToDLPack, exported.handle()); }));
  }
  OrderConsumer(target, stream);
  return capsule;
}

bool HasDLPack(PyObject* object) {
  static PyObject* const kMethod = Name("__dlpack__");
  if (IsNumPyArray(object)) return true;
  return PyObject_HasAttr(object, kMethod) != 0 && PyType_Check(object) == 0;
}

Array ImportDLPack(PyObject* source, PyObject* error_if_copied) {
  if (const Array* ours = UnwrapArray(source)) return *ours;
  if (IsNumPyArray(source)) return FromNumPy(source);
  if (PyCapsule_CheckExact(source) != 0) return FromTensor(TakeTensor(source, true));
  if (!HasDLPack(source)) {
    Raise(PyExc_TypeError, "expected a DLPack capsule or an object with __dlpack__, not %s",
          TypeName(source));
  }
  RefuseIfMasked(source);
  // PyTorch itself refuses to export a tensor that requires a gradient.
  if (IsTorchTensor(source) && !RequiresGrad(source))
    return ImportDetached(source, error_if_copied);
  // An unversioned tensor cannot say that it is immutable, as JAX's are.
  return FromProducer(source, /*is_unversioned_writable=*/false, error_if_copied);
}

Array ImportToRead(PyObject* source) {
  try {
    return ImportDLPack(source);
  } catch (const PythonError&) {
    if (PyErr_ExceptionMatches(PyExc_BufferError) == 0) throw;
    const Object copy = [&] {
      const SavedError refusal;
      return Repacked(source);
    }();
    if (copy.get() == Py_None) throw;
    PyErr_Clear();
    return FromNumPy(copy.get(), DLPACK_FLAG_BITMASK_READ_ONLY);
  }
}

Array ImportDetached(PyObject* torch_tensor, PyObject* error_if_copied) {
  static PyObject* const kDetach = Name("detach");
  // A capsule keeps its tensor alive, but not memory that the tensor has moved out of, as a
  // parameter does on half() or to(). Nobody else has the detached tensor to move it.
  const Object detached = CallMethod(torch_tensor, kDetach);
  Array array = FromProducer(detached.get(), /*is_unversioned_writable=*/true, error_if_copied);
  RequirePlainValues(detached.get(), array);
  return array;
}

}  // namespace ndf::python
