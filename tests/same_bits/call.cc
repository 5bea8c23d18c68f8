#include "call.h"

#include <bit>
#include <cmath>
#include <deque>
#include <map>
#include <sstream>

namespace ndforge::test {
namespace {

using ndf::Array;
using ndf::Op;
using ndf::Value;

// FNV-1a, over the words of complex128 values. Every NaN counts as the same.
class Hash {
 public:
  void Add(const Array& x) {
    std::vector<double> parts(2 * x.size());
    Op("array.copy")({{"x", x.Detach()}, {"dtype", NDF_COMPLEX128}, {"device", ndf::kCpu}})
        .CopyTo(parts.data(), x.size());
    Add(x.dtype());
    for (const int64_t size : x.shape()) Add(size);
    for (const double part : parts) Add(std::isnan(part) ? 1 : std::bit_cast<uint64_t>(part));
  }

  std::string Text() const {
    std::ostringstream text;
    text << std::hex << state_;
    return state_ == kStart ? "-" : text.str();
  }

 private:
  static constexpr uint64_t kStart = 0xcbf29ce484222325;

  void Add(uint64_t word) {
    for (int shift = 0; shift < 64; shift += 8)
      state_ = (state_ ^ (word >> shift & 255)) * 0x100000001b3;
  }

  uint64_t state_ = kStart;
};

// An op's arguments, made from seeded draws.
class Call {
 public:
  Call(const std::string& name, std::string dtype, const std::string& arguments, NDFDevice device)
      : op_(name.c_str()), dtype_(std::move(dtype)), device_(device) {
    for (const std::string& argument : Split(arguments, ' ')) {
      texts_.emplace(Split(argument, '=').at(0), Split(argument, '=').at(1));
    }
    const NDFOpInfo& info = op_.info();
    for (const NDFArgInfo* arg : std::span(info.args, info.num_args))
      values_.push_back(ValueFor(*arg));
    if (info.result == NDF_RESULT_FILLED)
      out_ = Noise(texts_.contains("out") ? texts_["out"] : kShape);
  }

  // With the arrays that it has updated.
  std::vector<Array> Run() const {
    if (op_.info().result == NDF_RESULT_LIST) return op_.InvokeList(values_);
    const Array result = op_.Invoke(values_, out_);
    return result.handle() != nullptr ? std::vector{result} : inputs_;
  }

  // Nothing if the op has no gradient.
  std::vector<Array> Gradients() {
    if (dtype_.find("float") == std::string::npos) return {};
    // An op that updates its first array must not find a leaf there.
    const size_t first = op_.info().result == NDF_RESULT_NONE ? 1 : 0;
    for (const Array& input : std::span(inputs_).subspan(first)) input.set_requires_grad(true);
    std::vector<Array> results;
    try {
      results = Run();
    } catch (const ndf::Error& error) {
      if (error.kind() != NDF_UNSUPPORTED) throw;
    }
    for (const Array& result : results) {
      if (!result.requires_grad()) continue;
      result.Backward(Op("random.normal_like")({{"x", result}, {"generator", generator_}}), true);
    }
    std::vector<Array> grads;
    for (const Array& input : inputs_) {
      if (input.grad().handle() != nullptr) grads.push_back(input.grad());
    }
    return grads;
  }

 private:
  static constexpr const char* kShape = "(19,301)";

  // Of sizes from about 1e-3 to 30, with more near 1.
  Array Noise(const std::string& shape) {
    const auto draw = [&] {
      const NDFDType dtype = dtype_.starts_with("complex") ? NDF_COMPLEX128 : NDF_FLOAT64;
      return Op("random.normal")(
          {{"shape", shape.c_str()}, {"dtype", dtype}, {"generator", generator_}});
    };
    Array x = draw();
    for (int i = 0; i < 2; ++i) x = Op("math.multiply")({{"x1", x}, {"x2", draw()}});
    if (texts_.contains("positive")) x = Op("math.abs")({{"x", x}});
    return Op("array.copy")({{"x", x}, {"dtype", dtype_.c_str()}, {"device", device_}});
  }

  Value ArrayFor(const std::string& text) {
    const size_t start = text.find('(');
    if (start == 0) return inputs_.emplace_back(Noise(text));
    return constants_.emplace_back(Op("random.randint")({{"low", text.substr(0, start).c_str()},
                                                         {"shape", text.substr(start).c_str()},
                                                         {"device", device_},
                                                         {"generator", generator_}}));
  }

  Value ValueFor(const NDFArgInfo& arg) {
    const bool is_given = texts_.contains(arg.name);
    if (!is_given && arg.default_value != nullptr) return DefaultFor(arg);
    const std::string& text = texts_.emplace(arg.name, kShape).first->second;
    if (arg.type == NDF_ARG_ARRAYS)
      return Value::List(
          lists_.emplace_back(std::vector<NDFValue>{ArrayFor(text), ArrayFor(text)}));
    if (arg.type == NDF_ARG_INDEX) return Value::List(lists_.emplace_back(1, ArrayFor(text)));
    const bool is_array =
        arg.type == NDF_ARG_ARRAY || (arg.type == NDF_ARG_OPERAND && text.ends_with(')'));
    return is_array ? ArrayFor(text) : text.c_str();
  }

  Value DefaultFor(const NDFArgInfo& arg) {
    if (arg.type == NDF_ARG_GENERATOR) return generator_;
    if (arg.type == NDF_ARG_DEVICE) return device_;
    if (arg.type == NDF_ARG_DTYPE && inputs_.empty()) return dtype_.c_str();
    if (arg.name != std::string_view("state")) return {};
    const Array state =
        Op((op_.info().name + std::string("_state")).c_str())({{"weight", inputs_[0]}});
    return state.handle() != nullptr ? Value(constants_.emplace_back(state)) : Value();
  }

  Op op_;
  std::string dtype_;
  NDFDevice device_;
  ndf::Generator generator_{16};
  std::map<std::string, std::string> texts_;
  std::vector<Array> inputs_;
  std::vector<Array> constants_;
  std::deque<std::vector<NDFValue>> lists_;
  std::vector<NDFValue> values_;
  Array out_;
};

}  // namespace

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text == "-" ? "" : text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::pair<std::string, std::string> HashesOf(const std::string& op, const std::string& dtypes,
                                             const std::string& arguments, NDFDevice device) {
  Hash results;
  Hash gradients;
  const char* all = "float16,bfloat16,float32,float64,complex64,complex128,int32,uint32";
  for (const std::string& dtype : Split(dtypes == "all" ? all : dtypes, ',')) {
    try {
      for (const Array& result : Call(op, dtype, arguments, device).Run()) results.Add(result);
    } catch (const ndf::Error& error) {
      if (dtypes != "all" || error.kind() != NDF_INVALID_TYPE) throw;
      continue;
    }
    for (const Array& grad : Call(op, dtype, arguments, device).Gradients()) gradients.Add(grad);
  }
  if (results.Text() == "-") throw std::invalid_argument("it takes none of the dtypes");
  return {results.Text(), gradients.Text()};
}

}  // namespace ndforge::test
