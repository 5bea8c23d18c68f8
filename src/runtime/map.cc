#include "runtime/map.h"

#include <algorithm>
#include <forward_list>

#include "core/devices.h"
#include "runtime/copy.h"
#include "runtime/loop_builder.h"

namespace ndforge {

void MapErased(const Formula& formula, DType dtype, ArrayList outputs, ArrayList inputs) {
  const Array& first = **outputs.begin();
  if (first.size() == 0) return;
  MapTask task;
  task.formula = formula;
  task.input_dtype = dtype;
  task.output_dtype = dtype;
  task.num_outputs = static_cast<int>(outputs.size());

  LoopBuilder builder(task.loop, first.shape(), first.size());
  for (const Array* output : outputs) builder.Add(*output);
  std::forward_list<Array> snapshots;
  for (const Array* input : inputs) {
    const bool is_overwritten_early = std::ranges::any_of(outputs, [&](const Array* output) {
      return output->MayOverlap(*input) && !output->IsSameView(*input);
    });
    builder.Add(is_overwritten_early ? snapshots.emplace_front(CopyOf(*input)) : *input);
  }
  builder.Finish();
  Check(BackendFor(first.device()).map(QueueFor(first.device()), task), first.device());
}

}  // namespace ndforge
