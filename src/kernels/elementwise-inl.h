// Every elementwise formula. A formula is a struct with
//   kTypes      the dtypes that it runs on (16-bit floats reach it as float32),
//   kInputs     how many arrays it reads,
//   members     its parameters, and
//   operator()  which maps input lanes to one result, or to a std::array of them.

#include "kernels/optimizer-inl.h"

using ElementwiseFormulas = Concatenate<OptimizerFormulas>;
