#include "launch/indices.h"

#include <span>
#include <utility>

#include "backend/indexing.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/long_call.h"
#include "core/views.h"
#include "launch/copy.h"
#include "launch/submit.h"

namespace ndforge {
namespace {

std::span<int64_t> IntegersOf(const Array& array) {
  return {reinterpret_cast<int64_t*>(array.data()), static_cast<size_t>(array.size())};
}

void Locate(const LocateTask& task, Device device) {
  if (task.count == 0) return;
  AnnounceWork(task.count);
  Submit(&Backend::locate, task, device);
}

void RequireReachable(const Array& index, Device device) {
  if (index.device() == device || index.device().is_cpu()) return;
  Refuse("an index must be on the CPU or with x on {}, but is on {}", device, index.device());
}

// Only the host looks for the first bad index, so that every device names the same one.
[[noreturn]] void RefuseIndices(const Array& indices, bool is_unsigned, const LocateTask& task,
                                int axis) {
  const Array on_host = Contiguous(indices, DType::kInt64, Device());
  for (const int64_t index : IntegersOf(on_host)) {
    if (task.Margin(index) >= 0) continue;
    RefuseIndex(is_unsigned ? Int128{static_cast<uint64_t>(index)} : index, axis, task.size);
  }
  Refuse("the indices changed while they were being read");
}

// Returns the total. The host needs that to allocate, so it does the sums.
int64_t TurnCountsIntoStarts(const Array& counts) {
  const Array on_host = Contiguous(counts, DType::kInt64, Device());
  int64_t total = 0;
  for (int64_t& count : IntegersOf(on_host)) count = std::exchange(total, total + count);
  Copy(counts, on_host);
  return total;
}

}  // namespace

Array CheckedIndices(const Array& indices, int axis, int64_t size, Device device,
                     Negatives negatives) {
  // An empty list has no dtype of its own.
  if (indices.size() > 0) RequireDType(indices.dtype(), kIntegerTypes, "an index array");
  RequireReachable(indices, device);
  // Indices from the host are checked there, which spares a wait for the device.
  Array checked = Contiguous(indices, DType::kInt64, indices.device());
  if (checked.device().is_cuda()) AnnounceLongCall();
  const bool is_unsigned = indices.dtype() == DType::kUInt64;
  bool is_any_outside = false;
  const LocateTask task{.indices = IntegersOf(checked).data(),
                        .count = checked.size(),
                        .size = size,
                        .least = is_unsigned || negatives == Negatives::kRefused ? 0 : -size,
                        .is_any_outside = &is_any_outside};
  Locate(task, checked.device());
  if (is_any_outside) RefuseIndices(checked, is_unsigned, task, axis);
  if (checked.device() != device) checked = CopyOf(checked, DType::kInt64, device);
  return checked;
}

Array OffsetsOf(const Array& indices, int64_t size, int64_t first, int64_t step) {
  Array offsets(indices.shape(), DType::kInt64, indices.device());
  Locate({.indices = IntegersOf(indices).data(),
          .count = indices.size(),
          .size = size,
          .first = first,
          .step = step,
          .offsets = IntegersOf(offsets).data()},
         indices.device());
  return offsets;
}

Array TruePositions(const Array& mask, Device device) {
  RequireReachable(mask, device);
  if (mask.size() == 0) return {{0}, DType::kInt64, device};
  if (mask.device().is_meta()) {
    Refuse("the result's shape depends on the mask's values, which a meta array does not have");
  }
  if (device.is_meta()) return CopyOf(TruePositions(mask, Device()), DType::kInt64, device);
  AnnounceWork(mask.size());
  if (!mask.is_contiguous() || mask.device() != device) {
    return TruePositions(CopyOf(mask, DType::kBool, device), device);
  }
  const Array per_chunk({DivideUp(mask.size(), NonzeroTask::kChunk)}, DType::kInt64, device);
  NonzeroTask task{.mask = reinterpret_cast<const uint8_t*>(mask.data()),
                   .size = mask.size(),
                   .per_chunk = IntegersOf(per_chunk).data(),
                   .positions = nullptr};
  Submit(&Backend::nonzero, task, device);
  const int64_t total = TurnCountsIntoStarts(per_chunk);

  Array positions({total}, DType::kInt64, device);
  task.positions = IntegersOf(positions).data();
  if (total > 0) Submit(&Backend::nonzero, task, device);
  return positions;
}

}  // namespace ndforge
