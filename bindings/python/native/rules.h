// InitRules, with Python's objects. An initializer is its op's name and a tuple of its settings.
#pragma once

#include "borrowed.h"
#include "object.h"

namespace ndf::python {

InitRules* NewRules(const char* initializer, PyObject* settings);
void AddRule(InitRules& rules, const char* pattern, const char* initializer, PyObject* settings);

// A null initializer is the one for weights.
void DescribeParameter(InitRules& rules, const char* name, const char* initializer,
                       PyObject* settings, int transposed_groups);

// Ours or another library's. The reference lasts until the next call, and its handle as `tensors`.
const Array& NamedTensor(BorrowedTensors& tensors, PyObject* name, PyObject* tensor, Use use);

// `parameters` is a tuple of (name, tensor, shard). A shard and `generator` may be None.
void ApplyRules(const InitRules& rules, PyObject* parameters, PyObject* generator, int flags);

}  // namespace ndf::python
