#include "core/verify/seeded_inputs.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "core/base/text.h"
#include "core/ir/ops.h"
#include "core/ir/ops/strings.h"

namespace thaw {
namespace {

// A model with more weights than this gets a batch of 1, to halve the time.
constexpr int64_t kManyWeights = 10'000'000;
constexpr int64_t kMaxElements = int64_t{1} << 26;

// The uses of `input` and of all that is computed from it, but not past a table.
std::vector<Use> UsesReachedBy(Value input) {
  std::vector<Use> uses = input.uses();
  std::set<uint32_t> seen;
  for (size_t i = 0; i < uses.size(); ++i) {
    const Node& node = *uses[i].user;
    const bool is_key = node.Is(op::kLookup) || (node.Is(op::kGather) && uses[i].operand == 1);
    if (is_key || node.Is(op::kShape) || !seen.insert(node.id()).second) continue;
    for (const Value result : node.outputs()) {
      uses.insert(uses.end(), result.uses().begin(), result.uses().end());
    }
  }
  return uses;
}

// The rows of the smallest table that the input may index, which a mask's would make 2.
std::optional<int64_t> RowsIndexedBy(Value input) {
  std::optional<int64_t> rows;
  for (const Use& use : UsesReachedBy(input)) {
    if (!use.user->Is(op::kGather) || use.operand != 1) continue;
    const Value table = use.user->input(0);
    if (table.constant() == nullptr) continue;
    const int64_t size = table.dim(use.user->attrs().Int("axis")).size();
    if (size > 0) rows = std::min(size, rows.value_or(size));
  }
  return rows;
}

std::vector<std::string> TextsFor(Value input) {
  for (const Use& use : UsesReachedBy(input)) {
    if (!use.user->Is(op::kLookup)) continue;
    for (const Value operand : use.user->inputs()) {
      const Tensor* keys = operand.constant();
      if (keys && keys->dtype() == DType::kString && keys->size() > 0) return keys->Strings();
    }
  }
  return {"0", "1", "2", "3"};
}

Ints DimsFor(std::string_view name, Value input, const Guess& guess) {
  const Shape shape = input.has_rank() ? input.shape() : Shape::OfRank(guess.rank);
  Ints dims;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool is_channels = axis >= 3 && axis == shape.rank() - 1;
    const int64_t open = axis == 0 ? guess.batch : is_channels ? guess.channels : guess.size;
    dims.push_back(shape[axis].is_static() ? shape[axis].size() : open);
  }
  if (Product(dims) > kMaxElements) {
    Refuse(Code::kLimitExceeded, Cat("'", name, "' is too large for --verify to make up"),
           "give a smaller shape with --inputs");
  }
  return dims;
}

}  // namespace

std::vector<Guess> GuessesFor(const Module& module) {
  int64_t weights = 0;
  for (const Node* node : module.main().OrderedWithBodies()) {
    if (node->Is(op::kConstant)) weights += node->output().constant()->stored_size();
  }
  const int64_t batch = weights > kManyWeights ? 1 : 2;
  // The later ones are for models that need a batch of 1, grey or large images, long sequences, or
  // all open dimensions equal.
  const std::vector<Guess> sizes = {{batch, 3, 32}, {1, 3, 32}, {1, 1, 32},  {1, 3, 256},
                                    {3, 3, 3},      {1, 1, 1},  {1, 3, 1024}};
  const Values& inputs = module.main().parameters();
  const bool has_ranks =
      std::all_of(inputs.begin(), inputs.end(), [](Value x) { return x.has_rank(); });
  std::vector<Guess> guesses;
  for (Guess guess : sizes) {
    for (const int rank : has_ranks ? std::vector{0} : std::vector{2, 4, 3, 1, 0}) {
      guess.rank = rank;
      for (const bool is_tame : {false, true}) {
        guess.is_tame = is_tame;
        guesses.push_back(guess);
      }
    }
  }
  return guesses;
}

Tensor SeededInput(const Module& module, int input, const Guess& guess) {
  const std::string& name = module.input_names[input];
  for (const auto& [defaulted, value] : module.input_defaults) {
    if (defaulted == name) return value;
  }
  const Value parameter = module.main().parameters()[input];
  const DType dtype = parameter.dtype();
  const Ints dims = DimsFor(name, parameter, guess);

  // The standard fixes the engine's numbers, but not those of its distributions.
  std::mt19937_64 engine(input);  // NOLINT(bugprone-random-generator-seed)
  std::vector<double> values(Product(dims));
  for (double& value : values) value = std::ldexp(static_cast<double>(engine() >> 11), -53);

  if (dtype == DType::kString) {
    const std::vector<std::string> choices = TextsFor(parameter);
    std::vector<std::string> texts;
    for (const double value : values) {
      texts.push_back(choices[static_cast<size_t>(value * static_cast<double>(choices.size()))]);
    }
    return Tensor::FromStrings(dims, std::move(texts));
  }

  // Values lie from `low` up to, but without, `end`.
  double low = guess.is_tame ? 0.1 : -1;
  double end = 1;
  bool is_whole = !IsFloat(dtype);
  if (dtype == DType::kBool) {
    // A flag is most often is_training.
    low = 0;
    end = dims.empty() ? 1 : 2;
  } else if (is_whole) {
    const int64_t usual = dtype == DType::kUInt8 ? 256 : 4;
    low = guess.is_tame || dims.empty() ? 1 : 0;
    end = guess.is_tame ? 2 : static_cast<double>(RowsIndexedBy(parameter).value_or(usual));
  } else if (const std::optional<int64_t> rows = RowsIndexedBy(parameter);
             rows && parameter.HasOneUse() && parameter.uses()[0].user->Is(op::kCast)) {
    // Keras feeds token ids as floats unless it is told otherwise.
    is_whole = true;
    low = 0;
    end = static_cast<double>(*rows);
  }
  for (double& value : values) {
    value = low + value * (end - low);
    if (is_whole) value = std::floor(value);
  }
  return Tensor::FromDoubles(dtype, dims, values);
}

}  // namespace thaw
