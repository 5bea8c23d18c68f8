#pragma once

#include <memory>
#include <span>
#include <vector>

#include "registry/op.h"

// An op whose arguments have been read, apart from its input arrays.
struct NDFPreparedOp : ndforge::Handle<ndforge::HandleKind::kPreparedOp> {
 public:
  NDFPreparedOp(const ndforge::Op& op, ndforge::Values values);

  void Run(std::span<const NDArrayHandle> inputs, std::span<NDArrayHandle> outputs,
           bool records) const;

 private:
  void Retain(const NDFValue& value);

  // Set the inputs among `values`, and no others. `items` is room for the lists' elements.
  void PlaceInputs(std::span<const NDArrayHandle> inputs, std::span<NDFValue> values) const;
  void PlaceLists(std::span<const NDArrayHandle> inputs, std::span<NDFValue> values,
                  ndforge::SmallVector<NDFValue>& items) const;

  const ndforge::Op& op_;
  ndforge::ArgSet inputs_;
  std::vector<int> positions_;  // Of the inputs, among the op's arguments.
  size_t num_lists_ = 0;
  std::unique_ptr<ndforge::Call> bound_;
  std::vector<ndforge::Ref<NDFArray>> arrays_;
  std::vector<ndforge::Ref<NDFGenerator>> generators_;
};
