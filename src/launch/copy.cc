#include "launch/copy.h"

#include "base/error.h"
#include "base/long_call.h"
#include "core/views.h"
#include "launch/loop_builder.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

template <class Source>
void CopyOnDevice(const Array& to, const Source& from) {
  Loop loop;
  LoopBuilder builder(loop, to.shape(), to.size());
  builder.Add(to);
  builder.Add(from);
  builder.Finish();
  Submit(&Backend::copy, loop, to);
}

// Only plain bytes can cross, so each side rearranges on its own device.
void CopyAcrossDevices(const Array& to, const Array& from) {
  if (from.device().is_meta())
    Refuse("a meta array has a shape and a dtype, but no values to read");
  if (to.device().is_meta()) return to.storage().NoteWrite();
  const Array sent = Contiguous(from);
  const bool arrives_in_place =
      to.is_contiguous() && to.dtype() == from.dtype() && to.size() == from.size();
  const Array received = arrives_in_place ? to : Array(from.shape(), from.dtype(), to.device());

  AnnounceLongCall();
  const Device mover = to.device().is_cpu() ? from.device() : to.device();
  if (mover != from.device()) Synchronize(from.device());
  const Array* const written = &received;
  Submit(&Backend::transfer, {received.data(), sent.data(), static_cast<size_t>(sent.bytes())},
         mover, {&written, 1});
  if (!arrives_in_place) CopyOnDevice(to, received);
}

}  // namespace

void Copy(const Array& to, const Array& from) {
  if (to.size() == 0 || to.IsSameView(from)) return;
  if (to.device() != from.device()) return CopyAcrossDevices(to, from);
  if (to.MayOverlap(from)) return CopyOnDevice(to, CopyOf(from));
  CopyOnDevice(to, from);
}

void Fill(const Array& to, const Element& value) {
  if (to.size() > 0) CopyOnDevice(to, value);
}

Array CopyOf(const Array& x, DType dtype, Device device) {
  Array copy(x.shape(), dtype, device);
  Copy(copy, x);
  return copy;
}

Array Contiguous(const Array& x, DType dtype, Device device) {
  const bool is_ready = x.is_contiguous() && x.dtype() == dtype && x.device() == device;
  return is_ready ? x : CopyOf(x, dtype, device);
}

Array Reshaped(const Array& x, const Dims& shape) {
  std::optional<Array> view = ReshapeView(x, shape);
  return view ? std::move(*view) : CopyOf(x).View(shape, RowMajorStrides(shape));
}

Array BorrowHost(const void* data, const Dims& shape, DType dtype) {
  return Array::Wrap(const_cast<void*>(data), shape, RowMajorStrides(shape), dtype, Device());
}

}  // namespace ndforge
