#include "core/passes/columns.h"

#include <algorithm>
#include <utility>

#include "core/ir/ops.h"

namespace thaw {
namespace {

// The nodes that one reading takes apart at most.
constexpr int kReach = 64;

bool HasWidth(Value value) {
  return value.has_rank() && value.rank() == 2 && value.dim(1).is_static() && !value.type().list;
}

int64_t Width(Value value) { return value.dim(1).size(); }

bool JoinsColumns(const Node& node) {
  return node.Is(op::kConcat) && node.attrs().Int("axis") == 1 &&
         std::all_of(node.inputs().begin(), node.inputs().end(), HasWidth);
}

// Where the value starts among the columns of its node's first operand, if it is cut from that.
std::optional<int64_t> CutAt(Value value) {
  const Node& node = value.node();
  if (node.inputs().empty() || !HasWidth(node.input(0))) return std::nullopt;
  if (node.Is(op::kReshape) && Width(node.input(0)) == Width(value)) return 0;
  if (node.Is(op::kSplit) && node.attrs().Int("axis") == 1) {
    int64_t first = 0;
    for (int i = 0; i < value.index(); ++i) {
      if (!HasWidth(node.output(i))) return std::nullopt;
      first += Width(node.output(i));
    }
    return first;
  }
  if (!node.Is(op::kSlice) || node.attrs().IntList("axes") != Ints{1} ||
      node.attrs().IntList("steps") != Ints{1}) {
    return std::nullopt;
  }
  const std::optional<Ints> start = ConstantInts(node.input(1));
  if (!start) return std::nullopt;
  return ResolveSlice(Width(node.input(0)), (*start)[0], kToEnd, 1).start;
}

// The columns within each operand of a Concat that they reach.
std::vector<Columns> Pieces(const Columns& columns) {
  if (!JoinsColumns(columns.value.node())) return {columns};
  std::vector<Columns> pieces;
  int64_t offset = 0;
  for (const Value part : columns.value.node().inputs()) {
    const int64_t first = std::max<int64_t>(columns.first - offset, 0);
    const int64_t end = std::min(columns.first + columns.count - offset, Width(part));
    if (first < end) pieces.push_back({part, first, end - first});
    offset += Width(part);
  }
  return pieces;
}

Columns Traced(Columns columns) {
  for (int reach = kReach; reach > 0; --reach) {
    if (const std::optional<int64_t> offset = CutAt(columns.value)) {
      columns = {columns.value.node().input(0), columns.first + *offset, columns.count};
      continue;
    }
    const std::vector<Columns> pieces = Pieces(columns);
    if (pieces.size() != 1 || pieces[0] == columns) break;
    columns = pieces[0];
  }
  return columns;
}

Value Scaled(Value x, double scale) { return scale == 1 ? x : x * scale; }

// Adds a product for each value that is joined into the left operand.
bool AddProducts(const Loop& loop, const Columns& product, double scale, AffineSum& sum) {
  const Node& node = product.value.node();
  const Columns input = Columns::Of(node.input(0));
  Value weights = node.input(1);
  if (!input || node.attrs().Bool("transpose_a") || !loop.IsOutside(weights) ||
      !weights.shape().is_static()) {
    return false;
  }
  if (node.attrs().Bool("transpose_b")) weights = Transpose(weights, {1, 0});
  weights = Scaled(SliceAxis(weights, 1, product.first, product.first + product.count), scale);
  std::vector<Columns> open = {input};
  int64_t row = 0;
  for (int reach = kReach; !open.empty(); --reach) {
    if (reach == 0) return false;
    const Columns part = Traced(open.back());
    open.pop_back();
    if (JoinsColumns(part.value.node())) {
      const std::vector<Columns> pieces = Pieces(part);
      open.insert(open.end(), pieces.rbegin(), pieces.rend());
    } else {
      sum.products.push_back({part, SliceAxis(weights, 0, row, row + part.count)});
      row += part.count;
    }
  }
  return true;
}

}  // namespace

Columns Columns::Of(Value value) {
  return HasWidth(value) && Width(value) > 0 ? Traced({value, 0, Width(value)}) : Columns();
}

Columns Columns::Input(int index) const {
  if (!value) return {};
  const Value input = value.node().input(index);
  return HasWidth(input) && Width(input) == Width(value) ? Traced({input, first, count})
                                                         : Columns();
}

Columns Columns::Beside(const OpDef& op, const Columns& known) const {
  if (!Is(op) || !known) return {};
  if (Input(0) == known) return Input(1);
  return Input(1) == known ? Input(0) : Columns();
}

Value Columns::RowInput(const Loop& loop, int index) const {
  const Value input = value.node().input(index);
  if (!loop.IsOutside(input) || !input.shape().is_static()) return {};
  if (input.shape().elements() == 1) return Expand(Flatten(input), {count});
  if (input.shape().elements() != input.dim(-1)) return {};
  return SliceAxis(Flatten(input), 0, first, first + count);
}

std::optional<AffineSum> AsAffineSum(const Loop& loop, const Columns& columns, double scale) {
  if (!columns) return std::nullopt;
  AffineSum sum{.bias = Constant(loop.node().module(),
                                 Tensor::Zeros(columns.value.dtype(), {columns.count}))};
  std::vector<std::pair<Columns, double>> open = {{columns, scale}};
  for (int reach = kReach; !open.empty(); --reach) {
    const auto [term, factor] = open.back();
    open.pop_back();
    if (!term || reach == 0) return std::nullopt;
    if (term.Is(op::kAdd) || term.Is(op::kSub)) {
      for (const int i : {1, 0}) {
        const double signed_factor = i == 1 && term.Is(op::kSub) ? -factor : factor;
        if (const Value row = term.RowInput(loop, i)) {
          sum.bias = sum.bias + Scaled(row, signed_factor);
        } else {
          open.emplace_back(term.Input(i), signed_factor);
        }
      }
    } else if (term.Is(op::kMatMul)) {
      if (!AddProducts(loop, term, factor, sum)) return std::nullopt;
    } else if (factor == 1) {
      sum.others.push_back(term);
    } else {
      return std::nullopt;
    }
  }
  return sum;
}

}  // namespace thaw
