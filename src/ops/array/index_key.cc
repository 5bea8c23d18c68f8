#include "ops/array/index_key.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "launch/copy.h"
#include "launch/indices.h"
#include "launch/sequence.h"
#include "ops/ops.h"

namespace ndforge {
namespace {

bool IsMask(const Array& index) { return index.dtype() == DType::kBool; }

// How many of x's axes an item stands for.
int AxesTaken(const IndexItem& item, int ellipsis_ndim) {
  if (const auto* array = std::get_if<const Array*>(&item)) {
    return IsMask(**array) ? (*array)->ndim() : 1;
  }
  if (std::holds_alternative<Ellipsis>(item)) return ellipsis_ndim;
  return std::holds_alternative<NewAxis>(item) ? 0 : 1;
}

// Picks that stand for the sum of what the parts stand for. Their indices broadcast together.
Picks Combined(std::span<const Picks> parts) {
  int64_t unit = 0;
  for (const Picks& part : parts) unit = std::gcd(unit, part.size > 1 ? part.stride : 0);
  Picks whole{.indices = {}, .size = 1, .stride = std::max<int64_t>(unit, 1)};
  for (const Picks& part : parts) {
    // Places are counted from the lowest address, so that none is negative.
    const int64_t step = part.stride / whole.stride;
    const int64_t span = std::max<int64_t>(part.size - 1, 0) * std::abs(step);
    const int64_t first = step < 0 ? span : 0;
    const Array offsets = OffsetsOf(part.indices, part.size, first, step);
    whole.indices = whole.indices.is_none() ? offsets : Contiguous(whole.indices + offsets);
    whole.size += span;
    whole.origin += part.origin - first * whole.stride;
  }
  return whole;
}

// The mask stands for x's axes from `axis` on.
Picks PicksWhere(const Array& x, int axis, const Array& mask) {
  const Dims shape(x.shape().data() + axis, mask.ndim());
  if (mask.shape() != shape) {
    Fail(NDF_OUT_OF_RANGE, "a mask of shape {} does not match shape {} from axis {}", mask.shape(),
         x.shape(), axis);
  }
  const Dims strides(x.strides().data() + axis, mask.ndim());
  Picks picks{.indices = TruePositions(mask, x.device()),
              .size = mask.size(),
              .stride = mask.ndim() == 0 ? 0 : strides[mask.ndim() - 1],
              .may_repeat = false};
  if (mask.ndim() < 2 || picks.indices.size() == 0) return picks;
  if (x.is_contiguous() && shape[mask.ndim() - 1] > 1) return picks;
  if (const auto flat = ReshapeView(x.View(shape, strides), {mask.size()})) {
    picks.stride = flat->strides()[0];
    return picks;
  }

  // The axes are not evenly spaced as one, so positions go through a table of their places.
  std::vector<Picks> coordinates;
  for (int i = 0; i < shape.size(); ++i) {
    const Array all({shape[i]}, DType::kInt64, x.device());
    FillIntegerSequence(all, 0, 1);
    Dims along = Dims::Filled(shape.size(), 1);
    along[i] = shape[i];
    coordinates.push_back(
        {.indices = Reshaped(all, along), .size = shape[i], .stride = strides[i]});
  }
  Picks places = Combined(coordinates);
  const Array table =
      std::exchange(places.indices, Array(picks.indices.shape(), DType::kInt64, x.device()));
  picks.stride = 1;
  Gather(places.indices, {table, picks.indices.shape(), {0}, 0, picks, 0});
  places.may_repeat = false;
  return places;
}

// For a key with several arrays.
Picks PicksOfAll(const Array& x, const IndexKey& key, int ellipsis_ndim) {
  const auto for_each_array = [&](const auto& visit) {
    int axis = 0;
    for (const IndexItem& item : key) {
      if (const auto* array = std::get_if<const Array*>(&item)) visit(**array, axis);
      axis += AxesTaken(item, ellipsis_ndim);
    }
  };
  // Masks come first, since their shape is known only once they are read.
  std::vector<Picks> parts;
  Dims shape;
  for_each_array([&](const Array& index, int axis) {
    if (IsMask(index)) parts.push_back(PicksWhere(x, axis, index));
    const Dims& own = IsMask(index) ? parts.back().indices.shape() : index.shape();
    try {
      shape = BroadcastShapes(shape, own);
    } catch (const Error&) {
      Fail(NDF_OUT_OF_RANGE, "index arrays of shapes {} and {} do not broadcast", shape, own);
    }
  });
  // As in NumPy, indices that are never used may be out of range, unless they are 0-d.
  const bool is_empty = CountElements(shape) == 0;
  for_each_array([&](const Array& index, int axis) {
    if (IsMask(index)) return;
    const bool is_unused = is_empty && index.ndim() > 0;
    parts.push_back(PicksAlong(x, axis, is_unused ? BroadcastTo(index, shape) : index));
  });
  return Combined(parts);
}

}  // namespace

Picks PicksAlong(const Array& x, int axis, const Array& indices, Negatives negatives) {
  const int64_t size = x.shape()[axis];
  return {.indices = CheckedIndices(indices, axis, size, x.device(), negatives),
          .size = size,
          .stride = x.strides()[axis]};
}

Indexed::Indexed(const Array& x, const IndexKey& key) : x_(x) {
  // As in NumPy. Only 0-d masks could make a longer key valid, and each costs a pass.
  if (constexpr size_t kMostItems = 128; key.size() > kMostItems) {
    Fail(NDF_OUT_OF_RANGE, "too many indices: {}, but a key has at most {}", key.size(),
         kMostItems);
  }
  int64_t taken = 0;
  int ellipses = 0;
  int arrays = 0;
  for (const IndexItem& item : key) {
    taken += AxesTaken(item, 0);
    ellipses += std::holds_alternative<Ellipsis>(item) ? 1 : 0;
    arrays += std::holds_alternative<const Array*>(item) ? 1 : 0;
  }
  if (ellipses > 1) Fail(NDF_OUT_OF_RANGE, "an index has at most one ellipsis, not {}", ellipses);
  if (taken > x.ndim()) {
    Fail(NDF_OUT_OF_RANGE, "too many indices: {} for an array of shape {}", taken, x.shape());
  }
  const int ellipsis_ndim = x.ndim() - static_cast<int>(taken);

  int axis = 0;
  const auto keep_axes = [&](int end) {
    for (int i = axis; i < end; ++i) AddAxis(x.shape()[i], x.strides()[i]);
  };
  // The arrays' axes go where the arrays and integers stand, if those are side by side, or else
  // first.
  int groups = 0;
  bool is_in_group = false;
  for (const IndexItem& item : key) {
    const auto* index = std::get_if<int64_t>(&item);
    const bool picks = index != nullptr || std::holds_alternative<const Array*>(item);
    if (picks && !is_in_group) first_axis_ = ++groups == 1 ? shape_.size() : 0;
    is_in_group = picks;
    if (index != nullptr) {
      offset_ += NormalizeIndex(*index, axis, x.shape()[axis]) * x.strides()[axis];
    } else if (const auto* slice = std::get_if<Slice>(&item)) {
      const SliceRange range = ResolveSlice(*slice, x.shape()[axis]);
      AddAxis(range.count, range.step * x.strides()[axis]);
      offset_ += range.start * x.strides()[axis];
    } else if (std::holds_alternative<NewAxis>(item)) {
      AddAxis(1, 0);
    } else if (std::holds_alternative<Ellipsis>(item)) {
      keep_axes(axis + ellipsis_ndim);
    } else if (arrays == 1) {
      const Array& array = *std::get<const Array*>(item);
      picks_ = IsMask(array) ? PicksWhere(x, axis, array) : PicksAlong(x, axis, array);
    }
    axis += AxesTaken(item, ellipsis_ndim);
  }
  keep_axes(x.ndim());
  if (arrays > 1) picks_ = PicksOfAll(x, key, ellipsis_ndim);
  if (!picks_) return;
  const int kept = shape_.size();
  for (const int64_t size : picks_->indices.shape()) AddAxis(size, 0);
  if (first_axis_ == kept) return;
  for (Dims* dims : {&shape_, &strides_}) {
    std::rotate(dims->begin() + first_axis_, dims->begin() + kept, dims->end());
  }
}

Selection Indexed::Selected() const {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): callers ask is_view() first.
  return {x_, shape_, strides_, offset_, picks_.value(), first_axis_};
}

}  // namespace ndforge
