#pragma once

#include <string>

#include "io/contents.h"
#include "model/plan.h"

namespace ndforge {

// Writes every parameter's values to a safetensors file, with memory for the largest one only.
void MaterializeToFile(const Plan& plan, const std::string& path, const Metadata& metadata,
                       const FillProgress& progress);

}  // namespace ndforge
