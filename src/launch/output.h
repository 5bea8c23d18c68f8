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

// Names an array that an op computes: a result, or after those an intermediate value.
struct OpOutput {
  int index;

  bool operator==(const OpOutput&) const = default;
};

inline constexpr OpOutput kResult{0};

class Saver {
 public:
  virtual void SaveOutput(OpOutput which, const Array& value) = 0;

 protected:
  ~Saver() = default;
};

// Where an op's result goes: into the caller's array, or else into a new one.
class Output {
 public:
  // A none array means that the caller gave nothing.
  explicit Output(Array& slot) : slot_(&slot), is_given_(!slot.is_none()) {}

  // For an op whose result is a list.
  explicit Output(std::vector<Array>& list, std::span<const Array> given_list = {})
      : list_(&list), given_list_(given_list) {}

  // The caller's array, or null.
  const Array* given() const { return is_given_ ? slot_ : nullptr; }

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
  void Set(Array result) { *slot_ = std::move(result); }

  void Append(Array result) { list_->push_back(std::move(result)); }

  // Offers an intermediate value to the op's gradient, which wants it if is_saving(). That
  // allocates, so it comes before the caller's array is written.
  void Save(OpOutput which, const Array& value) {
    if (is_saving()) saver_->SaveOutput(which, value);
  }
  bool is_saving() const { return saver_ != nullptr; }
  void SaveIn(Saver& saver) { saver_ = &saver; }

  // These two are for after the op has run.
  const Array& result() const { return *slot_; }

  std::span<Array> new_results() {
    if (list_ != nullptr) return *list_;
    return {slot_, is_given_ || slot_->is_none() ? 0U : 1U};
  }

 private:
  Array* slot_ = nullptr;
  std::vector<Array>* list_ = nullptr;
  std::span<const Array> given_list_;
  Saver* saver_ = nullptr;
  bool is_given_ = false;
};

// The new array that `run` gives, as in Computed([&](Output& out) { Apply(..., out); }).
template <class Run>
Array Computed(const Run& run) {
  Array result;
  Output out(result);
  run(out);
  return result;
}

}  // namespace ndforge
