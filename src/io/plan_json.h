// The file format of plans, which docs/plans.md defines.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/plan.h"

namespace ndforge {

std::string PlanToJson(const Plan& plan);
std::unique_ptr<Plan> PlanFromJson(std::string_view text);

void SavePlan(const Plan& plan, const std::string& path);
std::unique_ptr<Plan> LoadPlan(const std::string& path);

}  // namespace ndforge
