#pragma once

#include "ops/array/new_array.h"

namespace ndforge {

struct Full : NewArray {
  Scalar fill_value;

  void Run(Output& out) const override;

 protected:
  void RunWith(const Scalar& value, DType default_dtype, Output& out) const;
};

struct CopyArray : NewArray {
  const Array* x = nullptr;

  void Run(Output& out) const override;
  void Differentiate(Tape& tape) const override;
};

}  // namespace ndforge
