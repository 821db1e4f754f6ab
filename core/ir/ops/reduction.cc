#include "core/ir/ops/reduction.h"

#include <algorithm>
#include <array>

#include "core/ir/infer.h"
#include "core/ir/ops/shaping.h"

namespace thaw {
namespace {

Shape ReducedShape(const Node& node, const Ints& given_axes) {
  const Value x = node.input(0);
  if (!x.has_rank()) return {};
  const Ints axes = NormalAxes(x, given_axes);
  Dims dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!Contains(axes, axis)) {
      dims.push_back(x.dim(axis));
    } else if (node.attrs().Bool("keep_dims")) {
      dims.emplace_back(1);
    }
  }
  return dims;
}

// The contents of a sum or product over all elements.
std::optional<Dims> TotalOfContents(const Node& node) {
  const bool is_product = node.Is(op::kReduceProd);
  const std::optional<Dims> elements = Contents(node.input(0));
  if (!elements || !(is_product || node.Is(op::kReduceSum))) return std::nullopt;
  Dim total = is_product ? 1 : 0;
  for (const Dim& element : *elements) total = is_product ? total * element : total + element;
  return Dims{total};
}

Types InferReduce(const Node& node) {
  const DType dtype = SharedDType(node, node.inputs());
  const Ints& axes = node.attrs().IntList("axes");
  Expect(node, !axes.empty(), "has no axes");
  Expect(node, dtype != DType::kString, "cannot take strings");
  Expect(node, dtype != DType::kBool || node.Is(op::kReduceMax) || node.Is(op::kReduceMin),
         "cannot take bool");
  return WithContents(OneResult(dtype, ReducedShape(node, axes)), TotalOfContents(node));
}

Types InferArgExtreme(const Node& node) {
  Expect(node, SizeOf(SharedDType(node, node.inputs())) > 0, "needs numbers");
  return OneResult(DType::kInt64, ReducedShape(node, {node.attrs().Int("axis")}));
}

Types InferAlongAxis(const Node& node) {
  ExpectAxes(node, node.input(0), {node.attrs().Int("axis")});
  Expect(node, SizeOf(node.input(0).dtype()) > 0, "needs numbers");
  return SameAsInput(node);
}

Types InferTopK(const Node& node) {
  Types types = InferAlongAxis(node);
  const Dim k = VectorArgument(node, node.input(1), 1)[0];
  Expect(node, k.size() >= 0, "k is negative");
  if (types[0].shape.has_rank()) {
    Dim& dim = types[0].shape[node.attrs().Int("axis")];
    Expect(node, !dim.is_static() || !k.is_static() || k.size() <= dim.size(), "k is too large");
    dim = k;
  }
  types.push_back({.dtype = DType::kInt64, .shape = types[0].shape});
  return types;
}

constexpr OpDef Reduction(std::string_view name, Types (*infer)(const Node&) = InferReduce) {
  return {.name = name, .infer = infer, .axes = AxisUse::kReducesAxes};
}

constexpr OpDef AlongAxis(std::string_view name) {
  return {.name = name, .infer = InferAlongAxis, .axes = AxisUse::kAlongAxes};
}

}  // namespace

namespace op {
constexpr OpDef kReduceSum = Reduction("ReduceSum");
constexpr OpDef kReduceProd = Reduction("ReduceProd");
constexpr OpDef kReduceMax = Reduction("ReduceMax");
constexpr OpDef kReduceMin = Reduction("ReduceMin");
constexpr OpDef kReduceMean = Reduction("ReduceMean");
constexpr OpDef kArgMax = Reduction("ArgMax", InferArgExtreme);
constexpr OpDef kArgMin = Reduction("ArgMin", InferArgExtreme);
constexpr OpDef kCumSum = AlongAxis("CumSum");
constexpr OpDef kSoftmax = AlongAxis("Softmax");
constexpr OpDef kLogSoftmax = AlongAxis("LogSoftmax");
constexpr OpDef kTopK = {
    .name = "TopK", .min_inputs = 2, .infer = InferTopK, .axes = AxisUse::kAlongAxes};
}  // namespace op

OpTable ReductionOps() {
  static constexpr std::array kOps = {&op::kReduceSum,  &op::kReduceProd, &op::kReduceMax,
                                      &op::kReduceMin,  &op::kReduceMean, &op::kArgMax,
                                      &op::kArgMin,     &op::kCumSum,     &op::kSoftmax,
                                      &op::kLogSoftmax, &op::kTopK};
  return kOps;
}

Value Reduce(const OpDef& reduction, Value x, const Ints& axes, bool keep_dims) {
  if (axes.empty()) return x;
  Ints sorted = NormalAxes(x, axes);
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return Make(reduction, {x}, {{"axes", sorted}, {"keep_dims", keep_dims}});
}

Value ReduceAll(const OpDef& reduction, Value x) {
  return x.has_rank() ? Reduce(reduction, x, Iota(0, x.rank()))
                      : Reduce(reduction, Flatten(x), {0});
}

Value ReduceSum(Value x, const Ints& axes, bool keep_dims) {
  return Reduce(op::kReduceSum, x, axes, keep_dims);
}

Value ReduceProd(Value x, const Ints& axes, bool keep_dims) {
  return Reduce(op::kReduceProd, x, axes, keep_dims);
}

Value ReduceMax(Value x, const Ints& axes, bool keep_dims) {
  return Reduce(op::kReduceMax, x, axes, keep_dims);
}

Value ReduceMin(Value x, const Ints& axes, bool keep_dims) {
  return Reduce(op::kReduceMin, x, axes, keep_dims);
}

Value ReduceMean(Value x, const Ints& axes, bool keep_dims) {
  return Reduce(op::kReduceMean, x, axes, keep_dims);
}

Value ArgMax(Value x, int64_t axis, bool keep_dims) {
  return Make(op::kArgMax, {x}, {{"axis", NormalAxis(x, axis)}, {"keep_dims", keep_dims}});
}

Value ArgMin(Value x, int64_t axis, bool keep_dims) {
  return Make(op::kArgMin, {x}, {{"axis", NormalAxis(x, axis)}, {"keep_dims", keep_dims}});
}

Value CumSum(Value x, int64_t axis, bool exclusive, bool reverse) {
  return Make(op::kCumSum, {x},
              {{"axis", NormalAxis(x, axis)}, {"exclusive", exclusive}, {"reverse", reverse}});
}

Value Softmax(Value x, int64_t axis) {
  return Make(op::kSoftmax, {x}, {{"axis", NormalAxis(x, axis)}});
}

Value LogSoftmax(Value x, int64_t axis) {
  return Make(op::kLogSoftmax, {x}, {{"axis", NormalAxis(x, axis)}});
}

Values TopK(Value x, const IntsOperand& k, int64_t axis, bool largest) {
  return MakeAll(op::kTopK, {x, k.In(x.module())},
                 {{"axis", NormalAxis(x, axis)}, {"largest", largest}});
}

}  // namespace thaw
