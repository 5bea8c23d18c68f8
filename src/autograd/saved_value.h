// The values that a gradient needs, kept safe from later writes.
//
// A write by ndforge raises the memory's version, and backward then refuses. Another library's
// write cannot be seen, so a value is copied as soon as one can reach its memory.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/array.h"

namespace ndforge {

class SavedValue : public Dependent, public std::enable_shared_from_this<SavedValue> {
 public:
  enum class When : uint8_t { kNow, kAfterWrite };

  // With kAfterWrite, x is yet to be computed, and Refresh() must follow.
  static std::shared_ptr<SavedValue> Of(const Array& x, When when = When::kNow);

  explicit SavedValue(const Array& x);  // For allocate_shared alone.
  ~SavedValue();
  SavedValue(const SavedValue&) = delete;
  SavedValue& operator=(const SavedValue&) = delete;

  // Accepts what has been written since. A value made with kAfterWrite needs its array again. It
  // allocates nothing.
  void Refresh(const Array* x);

  // Fails if ndforge has overwritten it.
  const Array& Get() const;

  // Copies the values that are saved in x's buffer. Call it once the buffer counts as exported.
  static void CopyAllIn(const Array& x);

  // Where its history is, should the gradient that reads it be differentiated in turn: with the
  // call's input or output that has the same one of these. If there is none, it is a constant.
  const void* argument = nullptr;
  int output = -1;

 private:
  uint64_t CurrentVersion() const;
  void SetCopy(std::shared_ptr<const Array> copy);
  void Unlink();

  // None for another library's memory. Holding that could make a cycle, through its owner.
  Array original_;
  std::shared_ptr<const std::atomic<uint64_t>> foreign_version_;
  uint64_t version_ = 0;
  std::shared_ptr<const Array> copy_;  // Set at most once, before has_copy_.
  std::atomic<bool> has_copy_ = false;
};

// Lets code outside ndforge use x's memory until x.storage().EndExport().
void BeginExport(const Array& x);

}  // namespace ndforge
