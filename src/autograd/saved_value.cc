#include "autograd/saved_value.h"

#include <array>
#include <cstring>

#include "autograd/graph.h"
#include "base/error.h"
#include "core/views.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

// x without the repeats of a broadcast.
Array Distinct(const Array& x) {
  return x.View(WithoutRepeats(x.shape(), x.strides()), x.strides());
}

// Laid out like x, so that what is computed from it rounds in the same way.
std::shared_ptr<const Array> RoomFor(const Array& x) {
  const SmallAllocator<Array> allocator;
  if (x.is_contiguous())
    return std::allocate_shared<Array>(allocator, x.shape(), x.dtype(), x.device());
  const Dims shape = Distinct(x).shape();
  const Array room(shape, DenseStridesLike(shape, x.strides()), x.dtype(), x.device());
  return std::allocate_shared<Array>(allocator, BroadcastTo(room, x.shape()));
}

bool HoldsSameBytes(const Array& copy, const Array& x) {
  return copy.dtype() == x.dtype() && copy.shape() == x.shape() && HasStrides(x, copy.strides()) &&
         std::memcmp(copy.data(), x.data(), copy.storage().bytes()) == 0;
}

// A union's member is never destroyed, so other threads can go on using it while the process exits.
constinit union Recent {
  constexpr Recent() : copies() {}
  Recent(const Recent&) = delete;
  Recent& operator=(const Recent&) = delete;
  ~Recent() {}  // NOLINT(modernize-use-equals-default): that would delete it.

  std::array<std::weak_ptr<const Array>, 1021> copies;
} recent;

// A weight that each step of a long loop saves would otherwise be held once for each step. So large
// copies are remembered by the address that they came from, and shared while the bytes agree.
std::shared_ptr<const Array> SnapshotOf(const Array& x) {
  const bool is_remembered = x.device().is_cpu() && x.bytes() >= 1024;
  auto& slot = recent.copies[reinterpret_cast<uintptr_t>(x.data()) % recent.copies.size()];
  std::shared_ptr<const Array> copy = is_remembered ? GetGuarded(slot).lock() : nullptr;
  if (copy != nullptr && HoldsSameBytes(*copy, x)) return copy;
  copy = RoomFor(x);
  x.is_contiguous() ? Copy(*copy, x) : Copy(Distinct(*copy), Distinct(x));
  if (is_remembered) SetGuarded(slot, std::weak_ptr(copy));
  return copy;
}

}  // namespace

SavedValue::SavedValue(const Array& x)
    : original_(x.storage().is_adopted() ? Array() : x.Detached()) {
  x.storage().Watch();
  if (original_.is_none()) foreign_version_ = x.storage().ShareVersion();
  version_ = CurrentVersion();
}

SavedValue::~SavedValue() {
  if (has_copy_) return;  // It has left the list.
  const auto lock = GraphLock();
  Unlink();
}

std::shared_ptr<SavedValue> SavedValue::Of(const Array& x, When when) {
  auto saved = std::allocate_shared<SavedValue>(SmallAllocator<SavedValue>(), x);
  Storage& storage = x.storage();
  if (!storage.is_adopted()) {
    // Under the lock, so that an export on another thread either shows here or finds this.
    const auto lock = GraphLock();
    if (!storage.is_exported()) {
      saved->link = &storage.dependents();
      saved->next = std::exchange(storage.dependents(), saved.get());
      if (saved->next != nullptr) saved->next->link = &saved->next;
      return saved;
    }
  }
  saved->copy_ = when == When::kNow ? SnapshotOf(x) : RoomFor(x);
  saved->has_copy_.store(true, std::memory_order_relaxed);
  return saved;
}

void SavedValue::Refresh(const Array* x) {
  version_ = CurrentVersion();
  if (x != nullptr && has_copy_) Copy(*copy_, *x);
}

const Array& SavedValue::Get() const {
  const Array& value = has_copy_ ? *copy_ : original_;
  if (CurrentVersion() == version_) return value;
  Refuse(
      "an array of shape {} that its gradient needs has been overwritten since; write to a copy, "
      "or run backward first",
      value.shape());
}

void SavedValue::CopyAllIn(const Array& x) {
  while (x.storage().is_watched()) {
    auto lock = GraphLock();
    auto* first = static_cast<SavedValue*>(x.storage().dependents());
    if (first == nullptr) return;
    const std::shared_ptr<SavedValue> saved = first->weak_from_this().lock();
    if (saved == nullptr) first->Unlink();  // Another thread is destroying it.
    lock.unlock();
    if (saved != nullptr) saved->SetCopy(SnapshotOf(saved->original_));
  }
}

uint64_t SavedValue::CurrentVersion() const {
  return original_.is_none() ? foreign_version_->load() : original_.storage().version();
}

void SavedValue::SetCopy(std::shared_ptr<const Array> copy) {
  const auto lock = GraphLock();
  Unlink();
  if (has_copy_) return;
  std::swap(copy_, copy);
  has_copy_ = true;
}

void SavedValue::Unlink() {
  if (link == nullptr) return;
  *link = next;
  if (next != nullptr) next->link = link;
  link = nullptr;
}

void BeginExport(const Array& x) {
  x.storage().BeginExport();
  try {
    SavedValue::CopyAllIn(x);
  } catch (...) {
    x.storage().EndExport();
    throw;
  }
}

}  // namespace ndforge
