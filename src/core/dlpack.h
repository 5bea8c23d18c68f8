#pragma once

#include "c_api.h"
#include "core/array.h"

namespace ndforge {

// These own `tensor` from the start, so its deleter runs even if they fail.
Array ImportDLPack(DLManagedTensorVersioned* tensor);
Array ImportDLPack(DLManagedTensor* tensor);

// The array must be writable.
DLManagedTensorVersioned* ExportDLPack(const Array& array);
DLManagedTensor* ExportUnversionedDLPack(const Array& array);

// Runs the tensor's deleter, if it has one.
void DeleteDLPack(DLManagedTensor* tensor);

}  // namespace ndforge
