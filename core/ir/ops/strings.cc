#include "core/ir/ops/strings.h"

#include <algorithm>
#include <set>

#include "core/ir/infer.h"
#include "core/ir/ops/elementwise.h"
#include "core/ir/ops/movement.h"
#include "core/ir/ops/reduction.h"
#include "core/ir/ops/shaping.h"

namespace thaw {
namespace {

void ExpectStrings(const Node& node) {
  Expect(node, SharedDType(node, node.inputs()) == DType::kString, "needs strings");
}

Types InferLookup(const Node& node) {
  const DType dtype = SharedDType(node, node.inputs());
  Expect(node, dtype == DType::kInt64 || dtype == DType::kString, "takes int64 or strings");
  ExpectRank(node, node.input(1), 1);
  return OneResult(DType::kInt64, node.input(0).shape());
}

// Compares each element with each key.
Values DecomposeLookup(const Node& node) {
  const Value x = node.input(0);
  const Value keys = node.input(1);
  const Value hits = Select(Equal(Unsqueeze(Flatten(x), {1}), keys), Range(0, DimOf(keys, 0)), -1);
  return {Reshape(ReduceMax(Pad(hits, {1}, {0}, {1}, -1), {1}), ShapeOf(x))};
}

Types InferConcat(const Node& node) {
  ExpectStrings(node);
  return OneResult(DType::kString, Broadcast(node.input(0).shape(), node.input(1).shape()));
}

Types InferSplit(const Node& node) {
  ExpectStrings(node);
  ExpectRank(node, node.input(0), 1);
  const std::vector<std::string>& delimiters = node.attrs().StringList("delimiters");
  const int64_t max_splits = node.attrs().Int("max_splits");
  const bool is_one = delimiters.size() == 1 && !delimiters[0].empty() && max_splits != 0;
  const bool are_bytes =
      !delimiters.empty() && max_splits < 0 &&
      std::set(delimiters.begin(), delimiters.end()).size() == delimiters.size() &&
      std::all_of(delimiters.begin(), delimiters.end(), [](auto& d) { return d.size() == 1; });
  Expect(node, is_one || are_bytes, "needs one delimiter, or distinct bytes");
  return {{.dtype = DType::kString, .shape = Shape::OfRank(1)},
          {.dtype = DType::kInt64, .shape = Shape::OfRank(1)}};
}

Types InferCast(const Node& node) {
  const DType from = node.input(0).dtype();
  const DType to = node.attrs().ElementType("to");
  const bool parses =
      from == DType::kString && (IsInteger(to) || to == DType::kFloat32 || to == DType::kFloat64);
  Expect(node, parses || (IsInteger(from) && to == DType::kString), "cannot convert these types");
  return OneResult(to, node.input(0).shape());
}

Types InferMatch(const Node& node) {
  ExpectStrings(node);
  return OneResult(DType::kBool, node.input(0).shape());
}

Types InferReplace(const Node& node) {
  ExpectStrings(node);
  return SameAsInput(node);
}

}  // namespace

namespace op {

const OpDef kLookup = {
    .name = "Lookup", .min_inputs = 2, .infer = InferLookup, .decompose = DecomposeLookup};
const OpDef kStringConcat = {
    .name = "StringConcat", .min_inputs = 2, .infer = InferConcat, .axes = AxisUse::kElementwise};
const OpDef kStringSplit = {.name = "StringSplit", .infer = InferSplit};
const OpDef kStringCast = {.name = "StringCast", .infer = InferCast, .axes = AxisUse::kElementwise};
const OpDef kRegexMatch = {
    .name = "RegexMatch", .infer = InferMatch, .axes = AxisUse::kElementwise};
const OpDef kRegexReplace = {
    .name = "RegexReplace", .infer = InferReplace, .axes = AxisUse::kElementwise};

}  // namespace op

OpTable StringsOps() {
  static constexpr const OpDef* kOps[] = {&op::kLookup,     &op::kStringConcat, &op::kStringSplit,
                                          &op::kStringCast, &op::kRegexMatch,   &op::kRegexReplace};
  return kOps;
}

Value Lookup(Value x, Value keys) { return Make(op::kLookup, {x, keys}); }

Value StringConcat(Value a, Value b) {
  const auto is_nothing = [](Value x) {
    return x.constant() != nullptr && x.rank() == 0 && x.dtype() == DType::kString &&
           x.constant()->Strings()[0].empty();
  };
  if (a.dtype() == b.dtype() && is_nothing(a)) return b;
  if (a.dtype() == b.dtype() && is_nothing(b)) return a;
  return Make(op::kStringConcat, {a, b});
}

Pieces StringSplit(Value vector, const std::vector<std::string>& delimiters, int64_t max_splits) {
  const Values results =
      MakeAll(op::kStringSplit, {vector}, {{"delimiters", delimiters}, {"max_splits", max_splits}});
  return {.texts = results[0], .marks = results[1]};
}

Value StringCast(Value x, DType to) { return Make(op::kStringCast, {x}, {{"to", to}}); }

Value RegexMatch(Value x, std::string_view pattern) {
  return Make(op::kRegexMatch, {x}, {{"pattern", pattern}});
}

Value RegexReplace(Value x, std::string_view pattern, std::string_view rewrite, bool global) {
  return Make(op::kRegexReplace, {x},
              {{"pattern", pattern}, {"rewrite", rewrite}, {"global", global}});
}

Value Text(Module& module, std::string_view text) {
  return Constant(module, Tensor::FromStrings({}, {std::string(text)}));
}

Value Texts(Module& module, std::vector<std::string> texts) {
  const int64_t count = std::ssize(texts);
  return Constant(module, Tensor::FromStrings({count}, std::move(texts)));
}

Value IsEmptyText(Value x) { return Equal(Lookup(x, Texts(x.module(), {""})), 0); }

}  // namespace thaw
