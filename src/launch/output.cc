#include "launch/output.h"

#include "base/error.h"
#include "base/promotion.h"

namespace ndforge {

void RequireWritable(const Array& array, std::string_view what) {
  if (array.is_read_only()) Refuse("{} is read-only", what);
  if (array.MayOverlapItself()) {
    Refuse("{} cannot be written, since its elements may overlap: it has shape {} and strides {}",
           what, array.shape(), array.strides());
  }
}

void RequireSameShape(const Array& array, std::string_view what, const Array& model,
                      std::string_view model_name) {
  if (array.shape() == model.shape()) return;
  Refuse("shapes must match, but {} has shape {} and {} has shape {}", model_name, model.shape(),
         what, array.shape());
}

void RequireSameDevice(const Array& array, std::string_view what, const Array& model,
                       std::string_view model_name) {
  if (array.device() == model.device()) return;
  Refuse("devices must match, but {} is on {} and {} is on {}", model_name, model.device(), what,
         array.device());
}

const Array& Output::Prepare(const Dims& shape, DType dtype, Device device) {
  if (!is_given_) return *slot_ = Array(shape, dtype, device);
  if (slot_->shape() != shape) {
    Refuse("the result has shape {}, but out has shape {}", shape, slot_->shape());
  }
  if (slot_->dtype() != dtype) {
    Fail(NDF_INVALID_TYPE, "the result has dtype {}, but out has dtype {}", dtype, slot_->dtype());
  }
  if (slot_->device() != device) {
    Refuse("the result is on device {}, but out is on {}", device, slot_->device());
  }
  return Require();
}

const Array& Output::PrepareOrCast(const Dims& shape, DType dtype, Device device,
                                   const Array* model) {
  if (is_given_)
    return Prepare(shape, CastsWithinKind(dtype, slot_->dtype()) ? slot_->dtype() : dtype, device);
  if (model == nullptr || model->is_contiguous()) return Prepare(shape, dtype, device);
  return *slot_ = Array(shape, DenseStridesLike(shape, model->strides()), dtype, device);
}

const Array& Output::Require() const {
  if (!is_given_) Refuse("out must be an existing array to fill");
  RequireWritable(*slot_, "out");
  return *slot_;
}

}  // namespace ndforge
