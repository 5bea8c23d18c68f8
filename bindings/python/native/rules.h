// InitRules, with Python's objects. An initializer is its op's name and a tuple of its settings.
#pragma once

#include "object.h"

namespace ndf::python {

InitRules* NewRules(const char* initializer, PyObject* settings);
void AddRule(InitRules& rules, const char* pattern, const char* initializer, PyObject* settings);

// `parameters` is a tuple of (name, tensor, shard). A shard and `generator` may be None.
void ApplyRules(const InitRules& rules, PyObject* parameters, PyObject* generator);

}  // namespace ndf::python
