#include "launch/map.h"

#include <forward_list>

#include "launch/copy.h"
#include "launch/loop_builder.h"
#include "launch/submit.h"

namespace ndforge {

void Map(const Formula& formula, Signature dtypes, const Array& out, Operands inputs) {
  MapTask task;
  task.formula = formula;
  task.input_dtype = dtypes.input;
  task.output_dtype = dtypes.output;

  LoopBuilder builder(task.loop, out.shape(), out.size());
  builder.Add(out);
  std::array<Element, kMaxOperands> immediates;
  std::forward_list<Array> snapshots;
  for (const auto& [input, number] : inputs) {
    if (input == nullptr) {
      if (kHalfTypes.Has(dtypes.input) && dtypes.output != DType::kBool) {
        const int position = task.loop.num_operands - 1;
        task.numbers.inputs |= 1U << position;
        task.numbers.values[position] = number.ToFloat();
      }
      // In place: copying an element that was just written stalls the processor.
      builder.Add(*new (&immediates[task.loop.num_operands]) Element(number.As(dtypes.input)));
      continue;
    }
    builder.Add(IsOverwrittenEarly(*input, out) ? snapshots.emplace_front(CopyOf(*input)) : *input);
  }
  if (out.size() == 0) return;
  builder.Finish();
  Submit(&Backend::map, task, out);
}

}  // namespace ndforge
