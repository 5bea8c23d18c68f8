#include "core/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/error.h"

namespace ndforge {
namespace {

constexpr auto kTypeCodes = ElementTypes::Table([]<class T>() -> uint8_t {
  if (std::is_same_v<T, Bool>) return kDLBool;
  if (std::is_same_v<T, BFloat16>) return kDLBfloat;
  if (kIsComplex<T>) return kDLComplex;
  if (!std::is_integral_v<T>) return kDLFloat;
  return std::is_signed_v<T> ? kDLInt : kDLUInt;
});

DType DTypeOf(DLDataType type) {
  for (int code = 0; code < kNumDTypes && type.lanes == 1; ++code) {
    if (kTypeCodes[code] == type.code && kItemSizes[code] * 8 == type.bits) {
      return static_cast<DType>(code);
    }
  }
  Fail(NDF_UNSUPPORTED, "the DLPack dtype with code {}, {} bits and {} lanes is not supported",
       type.code, type.bits, type.lanes);
}

Device DeviceOf(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost: return {};
    case kDLCUDA:
    case kDLCUDAManaged: return Device::From(NDF_CUDA, device.device_id);
    default:
      Fail(NDF_UNSUPPORTED, "the DLPack device type {} is not supported; use the CPU or CUDA",
           static_cast<int>(device.device_type));
  }
}

template <class Managed>
void Delete(void* erased) {
  auto* tensor = static_cast<Managed*>(erased);
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

// A tensor that a loop has handed back and forth owns the import before it, and so on without
// limit. To spare the stack, deeply nested deleters are left to the outermost call.
template <class Managed>
void DeleteInTurn(void* erased) {
  constexpr int kMaxDepth = 16;
  struct Waiting {
    void* tensor;
    Waiting* next;
  };
  thread_local int depth = 0;
  thread_local Waiting* waiting = nullptr;
  if (auto* later = depth < kMaxDepth ? nullptr : new (std::nothrow) Waiting{erased, waiting}) {
    waiting = later;
    return;
  }
  ++depth;
  Delete<Managed>(erased);
  while (depth == 1 && waiting != nullptr) {
    const std::unique_ptr<Waiting> first(std::exchange(waiting, waiting->next));
    Delete<Managed>(first->tensor);
  }
  --depth;
}

template <class Managed>
Owner Own(Managed* tensor) {
  if (tensor == nullptr) Refuse("the DLPack tensor is NULL");
  return tensor->deleter != nullptr ? Owner(tensor, DeleteInTurn<Managed>) : NoOwner();
}

Array Import(const DLTensor& tensor, Owner owner) {
  const DType dtype = DTypeOf(tensor.dtype);
  const Device device = DeviceOf(tensor.device);
  if (tensor.ndim > 0 && tensor.shape == nullptr) Refuse("the DLPack tensor's shape is NULL");
  const Dims shape(tensor.shape, tensor.ndim);
  const bool is_empty = CountElements(shape, ItemSize(dtype)) == 0;
  const Dims strides = tensor.strides == nullptr || is_empty ? RowMajorStrides(shape)
                                                             : Dims(tensor.strides, tensor.ndim);
  if (is_empty) return Array::Wrap(tensor.data, shape, strides, dtype, device, std::move(owner));

  if (tensor.data == nullptr) Refuse("the DLPack tensor has shape {}, but its data is NULL", shape);
  std::byte* data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  if (const int64_t alignment = ItemSize(RealType(dtype));
      reinterpret_cast<uintptr_t>(data) % alignment != 0) {
    Fail(NDF_UNSUPPORTED, "the DLPack tensor's {} data is not aligned to {} bytes; copy it first",
         dtype, alignment);
  }
  return Array::Wrap(data, shape, strides, dtype, device, std::move(owner));
}

// The tensor points into `array`, which also keeps the memory alive.
template <class Managed>
struct Export {
  explicit Export(const Array& source) : array(source.Detached()) { array.storage().BeginExport(); }
  ~Export() { array.storage().EndExport(); }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;

  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set afterwards.
  Managed tensor{};
  Array array;
};

template <class Managed>
Managed* ExportAs(const Array& source) {
  auto* exported = new Export<Managed>(source);
  const Array& array = exported->array;
  exported->tensor.dl_tensor = {
      .data = array.size() == 0 ? nullptr : array.data(),
      .device = {.device_type = array.device().is_cpu() ? kDLCPU : kDLCUDA,
                 .device_id = array.device().id},
      .ndim = array.ndim(),
      .dtype = {.code = kTypeCodes[static_cast<int>(array.dtype())],
                .bits = static_cast<uint8_t>(8 * ItemSize(array.dtype())),
                .lanes = 1},
      .shape = const_cast<int64_t*>(array.shape().data()),
      .strides = const_cast<int64_t*>(array.strides().data()),
      .byte_offset = 0,
  };
  exported->tensor.manager_ctx = exported;
  exported->tensor.deleter = [](Managed* self) {
    if (self != nullptr) delete static_cast<Export<Managed>*>(self->manager_ctx);
  };
  return &exported->tensor;
}

}  // namespace

Array ImportDLPack(DLManagedTensorVersioned* tensor) {
  Owner owner = Own(tensor);
  if (tensor->version.major != DLPACK_MAJOR_VERSION) {
    Fail(NDF_UNSUPPORTED, "DLPack version {}.{} is not supported; the major version must be {}",
         tensor->version.major, tensor->version.minor, DLPACK_MAJOR_VERSION);
  }
  Array array = Import(tensor->dl_tensor, std::move(owner));
  if ((tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) array.MakeReadOnly();
  return array;
}

Array ImportDLPack(DLManagedTensor* tensor) {
  Owner owner = Own(tensor);
  return Import(tensor->dl_tensor, std::move(owner));
}

DLManagedTensorVersioned* ExportDLPack(const Array& array) {
  auto* tensor = ExportAs<DLManagedTensorVersioned>(array);
  tensor->version = {.major = DLPACK_MAJOR_VERSION, .minor = DLPACK_MINOR_VERSION};
  return tensor;
}

DLManagedTensor* ExportUnversionedDLPack(const Array& array) {
  if (array.is_read_only()) {
    Fail(NDF_UNSUPPORTED,
         "the array is read-only, which unversioned DLPack cannot say; export a versioned tensor");
  }
  return ExportAs<DLManagedTensor>(array);
}

void DeleteDLPack(DLManagedTensor* tensor) { Delete<DLManagedTensor>(tensor); }

}  // namespace ndforge
