// Each operator's values, worked out from MXNet's documented rules.
#include <cmath>
#include <numbers>

#include "mxnet/operators.h"

namespace ndforge::test {
namespace {

struct Literal {
  Shape shape;
  Values values;
  NDFDType dtype = NDF_FLOAT32;
};

struct Row {
  std::string name;
  std::vector<Literal> inputs;
  Keywords keywords;
  Literal expected;
};

std::vector<Row> ElementwiseRows() {
  const Literal halves = {{6}, {-2.5, -1.5, -0.5, 0.5, 1.5, 2.5}};
  const Literal ints = {{3}, {-7, 7, 9}, NDF_INT32};
  const Literal pair = {{2}, {1, 4}};
  const Literal bools = {{2}, {0, 1}, NDF_BOOL};
  const Keywords half = {{"scalar", "0.5"}, {"is_int", "False"}};
  return {
      {"round", {halves}, {}, {{6}, {-3, -2, -1, 1, 2, 3}}},
      {"round", {{{1}, {0.49999997F}}}, {}, {{1}, {0}}},
      {"round", {{{1}, {50000001}, NDF_INT32}}, {}, {{1}, {50000001}, NDF_INT32}},
      {"rint", {halves}, {}, {{6}, {-3, -2, -1, 0, 1, 2}}},
      {"fix", {halves}, {}, {{6}, {-2, -1, 0, 0, 1, 2}}},
      {"sign", {{{3}, {kNaN, -2, 3}}}, {}, {{3}, {0, -1, 1}}},
      {"relu", {halves}, {}, {{6}, {0, 0, 0, 0.5, 1.5, 2.5}}},
      {"softsign", {pair}, {}, {{2}, {0.5, 0.8}}},
      {"rcbrt", {{{1}, {8}}}, {}, {{1}, {0.5}}},
      {"degrees", {{{1}, {std::numbers::pi}}}, {}, {{1}, {180}}},
      {"sqrt", {{{1}, {10}, NDF_INT32}}, {}, {{1}, {3}, NDF_INT32}},
      {"_mul_scalar", {ints}, {{"scalar", "0.5"}}, {{3}, {0, 0, 0}, NDF_INT32}},
      {"_mul_scalar", {{{1}, {3}, NDF_UINT8}}, {{"scalar", "-1.0"}}, {{1}, {253}, NDF_UINT8}},
      {"_div_scalar",
       {ints},
       {{"scalar", "2.0"}, {"is_int", "True"}},
       {{3}, {-3, 3, 4}, NDF_INT32}},
      {"_mul_scalar", {bools}, {{"scalar", "2.0"}}, {{2}, {0, 2}, NDF_INT64}},
      {"_rminus_scalar", {bools}, {{"scalar", "-3"}}, {{2}, {-3, -4}, NDF_INT64}},
      {"_equal_scalar", {bools}, {{"scalar", "2"}}, {{2}, {0, 0}, NDF_INT64}},
      {"_plus_scalar", {bools}, half, {{2}, {0.5, 1.5}, NDF_FLOAT64}},
      {"_mul_scalar", {ints}, half, {{3}, {-3.5, 3.5, 4.5}, NDF_FLOAT64}},
      {"_mul_scalar", {pair}, half, {{2}, {0.5, 2}}},
      {"_mod_scalar", {ints}, {{"scalar", "-4"}}, {{3}, {-3, -1, -3}, NDF_INT32}},
      {"_mod_scalar", {pair}, {{"scalar", "0"}}, {{2}, {0, 0}}},
      {"_rpower_scalar", {pair}, {{"scalar", "2"}}, {{2}, {2, 16}}},
      {"_greater_scalar", {ints}, {{"scalar", "7"}}, {{3}, {0, 0, 1}, NDF_INT32}},
      {"broadcast_lesser", {{{2, 1}, {0, 2}}, pair}, {}, {{2, 2}, {1, 1, 0, 1}}},
      {"elemwise_sub", {pair, {{2}, {3, 1}}}, {}, {{2}, {-2, 3}}},
      {"add_n", {pair, pair, pair}, {{"num_args", "3"}}, {{2}, {3, 12}}},
      {"where", {{{2}, {0, 5}}, {{2, 1}, {1, 2}}, {{2, 1}, {3, 4}}}, {}, {{2, 1}, {3, 2}}},
      {"cast", {halves}, {{"dtype", "int8"}}, {{6}, {-2, -1, 0, 0, 1, 2}, NDF_INT8}},
  };
}

const Literal kMatrix = {{2, 3}, {0, 1, 2, 3, 4, 5}};

std::vector<Row> ReductionRows() {
  return {
      {"sum", {kMatrix}, {}, {{1}, {15}}},
      {"sum", {kMatrix}, {{"axis", "()"}}, {{1}, {15}}},
      {"sum", {kMatrix}, {{"axis", "0"}, {"exclude", "True"}}, {{2}, {3, 12}}},
      {"mean", {{{2}, {1, 2}, NDF_INT32}}, {}, {{1}, {1}, NDF_INT32}},
      {"max", {kMatrix}, {{"axis", "[0]"}, {"keepdims", "1"}}, {{1, 3}, {3, 4, 5}}},
      {"nansum", {{{3}, {1, kNaN, 2}}}, {}, {{1}, {3}}},
      {"nanprod", {{{3}, {3, kNaN, 2}}}, {}, {{1}, {6}}},
      {"norm", {{{2}, {3, -4}}}, {{"ord", "1"}}, {{1}, {7}}},
      {"argmin", {kMatrix}, {{"axis", "None"}}, {{1}, {0}}},
      {"argmax", {kMatrix}, {{"axis", "1"}}, {{2}, {2, 2}}},
      {"_contrib_allclose",
       {{{2}, {1, kNaN}}, {{2}, {1.05, kNaN}}},
       {{"rtol", "0.1"}},
       {{1}, {1}, NDF_INT32}},
      {"cumsum", {kMatrix}, {{"axis", "0"}}, {{2, 3}, {0, 1, 2, 3, 5, 7}}},
      {"dot", {{{2}, {1, 2}}, {{2}, {3, 4}}}, {{"forward_stype", "default"}}, {{1}, {11}}},
      {"dot", {{{2}, {1, 2}}, {{2, 1, 3}, kMatrix.values}}, {}, {{1, 3}, {6, 9, 12}}},
      {"dot", {kMatrix, kMatrix}, {{"transpose_b", "True"}}, {{2, 2}, {5, 14, 14, 50}}},
      {"batch_dot",
       {{{1, 2, 1}, {1, 2}}, {{1, 2, 1}, {3, 4}}},
       {{"transpose_a", "1"}},
       {{1, 1, 1}, {11}}},
  };
}

std::vector<Row> ShapeRows() {
  const Literal cube = {{2, 1, 3}, kMatrix.values};
  const Literal row = {{1, 2}, {1, 2}};
  return {
      {"reshape", {cube}, {{"shape", "(-3, -2)"}}, kMatrix},
      {"reshape", {kMatrix}, {{"shape", "(0, -4, -1, 3)"}}, cube},
      {"reshape", {cube}, {{"shape", "(-1, 0)"}, {"reverse", "True"}}, kMatrix},
      {"reshape_like", {{{6}, kMatrix.values}, cube}, {}, cube},
      {"reshape_like",
       {kMatrix, {{1, 3, 1}, {0, 0, 0}}},
       {{"lhs_begin", "-1"}, {"lhs_end", "None"}, {"rhs_begin", "0"}, {"rhs_end", "-1"}},
       cube},
      {"reshape_like", {cube, {{1, 2}, {0, 0}}}, {{"lhs_end", "2"}, {"rhs_begin", "1"}}, kMatrix},
      {"flatten", {cube}, {}, kMatrix},
      {"squeeze", {{{1, 1}, {4}}}, {}, {{1}, {4}}},
      {"expand_dims", {kMatrix}, {{"axis", "1"}}, cube},
      {"transpose", {kMatrix}, {{"axes", "()"}}, {{3, 2}, {0, 3, 1, 4, 2, 5}}},
      {"flip", {kMatrix}, {{"axis", "1"}}, {{2, 3}, {2, 1, 0, 5, 4, 3}}},
      {"tile", {row}, {{"reps", "(2,)"}}, {{1, 4}, {1, 2, 1, 2}}},
      {"repeat", {row}, {{"repeats", "2"}}, {{4}, {1, 1, 2, 2}}},
      {"pad", {row}, {{"mode", "edge"}, {"pad_width", "(0, 0, 1, 2)"}}, {{1, 5}, {1, 1, 2, 2, 2}}},
      {"broadcast_to", {row}, {{"shape", "(2, 0)"}}, {{2, 2}, {1, 2, 1, 2}}},
      {"broadcast_axis", {row}, {{"axis", "0"}, {"size", "2"}}, {{2, 2}, {1, 2, 1, 2}}},
      {"broadcast_like",
       {row, kMatrix},
       {{"lhs_axes", "(0,)"}, {"rhs_axes", "(0,)"}},
       {{2, 2}, {1, 2, 1, 2}}},
      {"concat", {row, row}, {}, {{1, 4}, {1, 2, 1, 2}}},
      {"stack", {row, row}, {}, {{2, 1, 2}, {1, 2, 1, 2}}},
      {"diag", {kMatrix}, {{"k", "1"}}, {{2}, {1, 5}}},
      {"depth_to_space",
       {{{1, 4, 1, 2}, {0, 1, 2, 3, 4, 5, 6, 7}}},
       {{"block_size", "2"}},
       {{1, 1, 2, 4}, {0, 2, 1, 3, 4, 6, 5, 7}}},
      {"space_to_depth",
       {{{1, 1, 2, 4}, {0, 2, 1, 3, 4, 6, 5, 7}}},
       {{"block_size", "2"}},
       {{1, 4, 1, 2}, {0, 1, 2, 3, 4, 5, 6, 7}}},
      {"shape_array", {kMatrix}, {}, {{2}, {2, 3}, NDF_INT64}},
  };
}

std::vector<Row> IndexingRows() {
  const Literal columns = {{2}, {2, 0}};
  const Literal places = {{2, 2}, {1, 0, 2, 1}};
  return {
      {"slice",
       {kMatrix},
       {{"begin", "(None, -1)"}, {"end", "(1, None)"}, {"step", "(None, -2)"}},
       {{1, 2}, {2, 0}}},
      {"slice_axis",
       {kMatrix},
       {{"axis", "-1"}, {"begin", "2"}, {"end", "None"}},
       {{2, 1}, {2, 5}}},
      {"slice_axis", {kMatrix}, {{"axis", "0"}, {"begin", "1"}}, {{1, 3}, {3, 4, 5}}},
      {"slice_like", {kMatrix, {{1, 2}, {0, 0}}}, {}, {{1, 2}, {0, 1}}},
      {"_slice_assign",
       {kMatrix, {{1, 3}, {7, 8, 9}}},
       {{"begin", "(1,)"}, {"end", "(2,)"}},
       {{2, 3}, {0, 1, 2, 7, 8, 9}}},
      {"_slice_assign_scalar",
       {kMatrix},
       {{"scalar", "7"}, {"begin", "(0, 1)"}, {"end", "(2, 2)"}},
       {{2, 3}, {0, 7, 2, 3, 7, 5}}},
      {"take", {{{3}, {5, 6, 7}}, {{2}, {-1, 4}}}, {}, {{2}, {5, 7}}},
      {"take", {{{3}, {5, 6, 7}}, {{2}, {-1, 4}}}, {{"mode", "wrap"}}, {{2}, {7, 6}}},
      {"pick", {kMatrix, columns}, {}, {{2}, {2, 3}}},
      {"fill_element_0index", {kMatrix, {{2}, {8, 9}}, columns}, {}, {{2, 3}, {0, 1, 8, 9, 4, 5}}},
      {"one_hot",
       {{{2}, {1, 5}}},
       {{"depth", "2"}, {"off_value", "-1"}, {"dtype", "int32"}},
       {{2, 2}, {-1, 1, -1, -1}, NDF_INT32}},
      {"_onehot_encode", {columns, kMatrix}, {}, {{2, 3}, {0, 0, 1, 1, 0, 0}}},
      {"gather_nd", {kMatrix, places}, {}, {{2}, {5, 1}}},
      {"scatter_nd", {{{2}, {8, 9}}, places}, {{"shape", "(2, 3)"}}, {{2, 3}, {0, 9, 0, 0, 0, 8}}},
  };
}

std::vector<Row> LayerRows() {
  const Literal signs = {{1, 2}, {-1, 2}};
  return {
      {"FullyConnected",
       {{{1, 1, 3}, {1, 1, 1}}, kMatrix, {{2}, {1, 2}}},
       {{"num_hidden", "2"}},
       {{1, 2}, {4, 14}}},
      {"Activation",
       {{{2}, {0, 200}}},
       {{"act_type", "softrelu"}},
       {{2}, {std::numbers::ln2, 200}}},
      {"LeakyReLU", {signs}, {}, {{1, 2}, {-0.25, 2}}},
      {"LeakyReLU",
       {signs},
       {{"act_type", "elu"}, {"slope", "2"}},
       {{1, 2}, {2 * std::expm1(-1), 2}}},
      {"LeakyReLU", {signs, {{2}, {3, 4}}}, {{"act_type", "prelu"}}, {{1, 2}, {-3, 2}}},
      {"LeakyReLU",
       {signs},
       {{"lower_bound", "0.125"}, {"upper_bound", "0.334"}},
       {{1, 2}, {-0.25, 2}}},
      {"hard_sigmoid", {{{3}, {-4, 1, 4}}}, {}, {{3}, {0, 0.7, 1}}},
      {"smooth_l1", {{{2}, {0.125, -2}}}, {{"scalar", "2"}}, {{2}, {0.03125, 1.875}}},
      {"Dropout", {signs}, {{"p", "0.9"}}, signs},
      {"softmin", {{{2}, {0, 2 * std::log(3)}}}, {{"temperature", "2"}}, {{2}, {0.75, 0.25}}},
      {"softmax",
       {{{3, 2}, {0, std::log(3), -5, 9, 1, 2}}, {{3}, {2, 1, 0}, NDF_INT32}},
       {{"use_length", "True"}},
       {{3, 2}, {0.25, 0.75, 1, 0, 0, 0}}},
      {"softmax",
       {{{2, 2}, {0, 4, 2 * std::log(3), 9}}, {{2}, {2, 1.5}}},
       {{"use_length", "True"}, {"axis", "0"}, {"temperature", "2"}},
       {{2, 2}, {0.25, 1, 0.75, 0}}},
      {"softmax", {{{3}, {1, 1, 9}}, {{1}, {2}}}, {{"use_length", "1"}}, {{3}, {0.5, 0.5, 0}}},
      {"log_softmax", {{{1}, {3}}}, {{"use_length", "False"}}, {{1}, {0}}},
      {"LayerNorm", {signs, {{2}, {2, 2}}, {{2}, {1, 1}}}, {{"eps", "0"}}, {{1, 2}, {-1, 3}}},
      {"Embedding",
       {{{1}, {1}}, kMatrix},
       {{"input_dim", "2"}, {"output_dim", "3"}},
       {{1, 3}, {3, 4, 5}}},
      {"softmax_cross_entropy", {{{2, 2}, {0, 0, 1, 1}}, {{2}, {0, 1}}}, {}, {{1}, {std::log(4)}}},
  };
}

std::vector<Row> CreationRows() {
  return {
      {"_zeros", {}, {{"shape", "2"}}, {{2}, {0, 0}}},
      {"_full",
       {},
       {{"shape", "(1L,)"}, {"value", "16800001"}, {"dtype", "int32"}},
       {{1}, {16800001}, NDF_INT32}},
      {"_eye", {}, {{"N", "2"}, {"k", "1"}}, {{2, 2}, {0, 1, 0, 0}}},
      {"_arange", {}, {{"start", "2"}, {"stop", "None"}, {"repeat", "2"}}, {{4}, {0, 0, 1, 1}}},
      {"_linspace",
       {},
       {{"start", "0"}, {"stop", "-3"}, {"num", "3"}, {"dtype", "int32"}},
       {{3}, {0, -1, -3}, NDF_INT32}},
  };
}

void ExpectRow(const Row& row, NDFDevice device, const Array& out) {
  Arrays inputs;
  for (const Literal& input : row.inputs)
    inputs.push_back(FromValues(input.values, input.shape, input.dtype, device));
  Keywords keywords = row.keywords;
  if (inputs.empty()) keywords.emplace_back("ctx", device == kCpu ? "cpu(0)" : "gpu(0)");

  const Array result = Operator(row.name, inputs, keywords, out);

  EXPECT_THAT(result, IsArray(row.expected.shape, row.expected.dtype, device));
  EXPECT_THAT(ToValues(result), testing::Pointwise(testing::DoubleNear(2e-5), row.expected.values));
  EXPECT_TRUE(result.info().is_contiguous);
  for (size_t i = 0; i < inputs.size(); ++i) {
    EXPECT_NE(result.info().storage, inputs[i].info().storage);
    EXPECT_THAT(inputs[i], HasValues(row.inputs[i].values));
  }
}

TEST(OperatorValuesTest, EachGivesItsOwnContiguousArrayOrWritesTheCallers) {
  for (const auto rows :
       {ElementwiseRows, ReductionRows, ShapeRows, IndexingRows, LayerRows, CreationRows}) {
    for (const Row& row : rows()) {
      for (const NDFDevice device : {kCpu, kCuda}) {
        SCOPED_TRACE(row.name + testing::PrintToString(row.keywords));
        ExpectRow(row, device, {});
        ExpectRow(row, device, GetArray(MXNDArrayCreateNone));
        ExpectRow(row, device, Filled(1, row.expected.shape, row.expected.dtype, device));
      }
    }
  }
}

}  // namespace
}  // namespace ndforge::test
