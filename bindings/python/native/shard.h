// ndforge.Shard, for C++.
#pragma once

#include "object.h"

namespace ndf::python {

// Fails unless the object is an ndforge.Shard. `context` starts the message.
Shard ShardOf(PyObject* object, const char* context);

}  // namespace ndf::python
