#include "core/targets/mslite/compose.h"

#include <algorithm>
#include <cmath>

#include "absl/functional/function_ref.h"
#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"

namespace thaw::mslite {
namespace {

// One less than the format's limit.
constexpr int kMostArithmeticAxes = 7;
// How many nodes a look at a value's origins visits.
constexpr size_t kReach = 64;

enum class Look : uint8_t { kFound, kStop, kGoOn };

// Whether `look` finds a node among those that x comes from.
bool ComesFrom(Value x, absl::FunctionRef<Look(const Node&)> look) {
  std::vector<const Node*> reached = {&x.node()};
  for (size_t i = 0; i < reached.size(); ++i) {
    const Look seen = look(*reached[i]);
    if (seen == Look::kFound) return true;
    if (seen == Look::kStop) continue;
    for (const Value input : reached[i]->inputs()) {
      const bool is_new = std::ranges::find(reached, &input.node()) == reached.end();
      if (is_new && input.constant() == nullptr && reached.size() < kReach) {
        reached.push_back(&input.node());
      }
    }
  }
  return false;
}

bool IsLayer(const Node& node) {
  constexpr std::string_view kLayers[] = {"Conv2DFusion", "Conv2dTransposeFusion", "MatMulFusion",
                                          "FullConnection"};
  return node.Is(op::kConv) || node.Is(op::kConvTranspose) || node.Is(op::kMatMul) ||
         std::ranges::any_of(kLayers, [&](auto name) { return IsPrimitive(node, name); });
}

bool HasSymbol(Value x, Symbol symbol) {
  return x.has_rank() && std::ranges::any_of(x.shape().dims(), [&](const Dim& dim) {
           return dim.symbols()[0] == symbol || dim.symbols()[1] == symbol;
         });
}

// Whether `symbol`, a size of x, is that of an input or of an image that a window has moved over.
bool IsNeverZero(Symbol symbol, Value x) {
  const auto has_it = [&](Value value) { return HasSymbol(value, symbol); };
  if (std::ranges::any_of(x.module().main().parameters(), has_it)) return true;
  return ComesFrom(x, [&](const Node& node) {
    if (std::ranges::none_of(node.outputs(), has_it)) return Look::kStop;
    if (std::ranges::any_of(node.inputs(), has_it)) return Look::kGoOn;
    const bool is_window =
        IsLayer(node) || IsPrimitive(node, "MaxPoolFusion") || IsPrimitive(node, "AvgPoolFusion");
    return is_window ? Look::kFound : Look::kStop;
  });
}

Value Broadcasting(Emitter& ms, std::string_view primitive, Value a, Value b, DType result) {
  const Shape shape = Broadcast(a.shape(), b.shape());
  if (shape.has_rank() && shape.rank() > kMostArithmeticAxes) {
    Refuse(Code::kUnsupportedByTarget,
           Cat("MindSpore Lite's arithmetic takes at most ", kMostArithmeticAxes, " axes"),
           "merge some axes in the model");
  }
  return ms.Emit(primitive, {a, b}, {}, {result, shape});
}

}  // namespace

Value Unary(Emitter& ms, std::string_view primitive, Value x, const Attributes& attributes) {
  return ms.Emit(primitive, {x}, attributes, {x.dtype(), x.shape()});
}

Value Activation(Emitter& ms, int kind, Value x, const Attributes& attributes) {
  return Unary(ms, "Activation", x, attributes.With({"activation_type", kind}));
}

Value Arithmetic(Emitter& ms, std::string_view primitive, Value a, Value b) {
  return Broadcasting(ms, primitive, a, b, a.dtype());
}

Value Comparison(Emitter& ms, std::string_view primitive, Value a, Value b) {
  return Broadcasting(ms, primitive, a, b, DType::kBool);
}

bool NanMatters(Value x) {
  if (!IsFloat(x.dtype())) return false;
  if (const std::optional<double> number = UniformValue(x)) return std::isnan(*number);
  const Node* cast = x.producer(op::kCast);
  if (cast != nullptr && !IsFloat(cast->input(0).dtype())) return false;
  return !ComesFrom(x, [](const Node& node) {
    if (IsLayer(node)) return Look::kFound;
    return node.Is(op::kShape) ? Look::kStop : Look::kGoOn;
  });
}

Value WithNanOf(Value x, Value y) { return NanMatters(x) ? Select(IsNan(x), x, y) : y; }

bool IsEmpty(Value x) { return x.has_rank() && Contains(x.shape().sizes(), 0); }

bool MayBeEmpty(Value x, int64_t axis) {
  const Dim size = x.has_rank() ? x.dim(axis) : Dim();
  if (size.is_unknown() || size.size() == 0) return true;
  return std::ranges::any_of(size.symbols(),
                             [&](Symbol symbol) { return symbol != 0 && !IsNeverZero(symbol, x); });
}

bool MayBeEmpty(Value x) {
  return !x.has_rank() ||
         std::ranges::any_of(Iota(0, x.rank()), [&](int64_t axis) { return MayBeEmpty(x, axis); });
}

Value SizeOfAxes(Value x, int64_t first, int64_t end) {
  Value size;
  for (int64_t axis = first; axis < end; ++axis) {
    size = size ? size * DimOf(x, axis) : DimOf(x, axis);
  }
  return size ? size : Scalar(x.module(), DType::kInt64, 1);
}

Value Positions(Value count) { return Range(0, count); }

Value SortingOrder(Value vector) { return TopK(vector, ShapeOf(vector), 0, false)[1]; }

}  // namespace thaw::mslite
