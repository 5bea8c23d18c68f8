#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/array.h"

namespace ndforge {

// Fails if the array is read-only, or if two of its indices may name one element.
void RequireWritable(const Array& array, std::string_view what);

// Fails unless `array` has the same shape, or device, as `model`.
void RequireSameShape(const Array& array, std::string_view what, const Array& model,
                      std::string_view model_name);
void RequireSameDevice(const Array& array, std::string_view what, const Array& model,
                       std::string_view model_name);

class Keeper {
 public:
  virtual void Keep(const Array& value) = 0;

 protected:
  ~Keeper() = default;
};

// Where an op's result goes: into the caller's array, or else into a new one.
class Output {
 public:
  // A none array means that the caller gave nothing.
  explicit Output(Array& slot, std::vector<Array>* list = nullptr,
                  std::span<const Array> given_list = {})
      : slot_(slot), list_(list), given_list_(given_list), is_given_(!slot.is_none()) {}

  // The caller's array, or null.
  const Array* given() const { return is_given_ ? &slot_ : nullptr; }

  // The caller's arrays for a list of results, which only composite ops take. Some may be none.
  std::span<const Array> given_list() const { return given_list_; }

  // Checks the caller's array against these, or allocates one.
  const Array& Prepare(const Dims& shape, DType dtype, Device device);

  // The same for a computed result. The caller's array may have any dtype that NumPy's "same_kind"
  // rule allows. A new array gets its axes in the memory order of `model`, if there is one.
  const Array& PrepareOrCast(const Dims& shape, DType dtype, Device device,
                             const Array* model = nullptr);

  // The caller's array, which the op cannot do without.
  const Array& Require() const;

  // For an op whose result is always new.
  void Set(Array result) { slot_ = std::move(result); }

  // For an op whose result is a list.
  void Append(Array result) { list_->push_back(std::move(result)); }

  // Offers an intermediate value to the op's gradient, which wants it if keeps(). That allocates,
  // so it comes before the caller's array is written.
  void Keep(const Array& value) {
    if (keeps()) keeper_->Keep(value);
  }
  bool keeps() const { return keeper_ != nullptr; }
  void KeepIn(Keeper& keeper) { keeper_ = &keeper; }

  // These two are for after the op has run.
  const Array& result() const { return slot_; }

  template <class Visit>
  void ForEachNew(const Visit& visit) {
    if (!is_given_ && !slot_.is_none()) visit(slot_);
    if (list_ == nullptr) return;
    for (Array& array : *list_) visit(array);
  }

 private:
  Array& slot_;
  std::vector<Array>* list_;
  std::span<const Array> given_list_;
  Keeper* keeper_ = nullptr;
  bool is_given_;
};

}  // namespace ndforge
