// TensorFlow writes a dilated convolution as a plain one between SpaceToBatch and BatchToSpace:
//
//   BatchToSpace(Conv(SpaceToBatch(x, paddings)), crops)
//       = Crop(DilatedConv(Pad(x, paddings)), crops)
//
// Cropping the result is the same as padding less, so usually the Conv alone is left.
#include <algorithm>
#include <optional>

#include "core/ir/ops.h"
#include "core/ir/ops/blocks.h"
#include "core/passes/axis_groups.h"
#include "core/passes/matching.h"
#include "core/passes/permutation.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// Bounds each search, so that the rule takes constant time.
constexpr int kMostSteps = 48;

// An element of a small integer tensor, plus a number. Without a tensor, the number alone.
struct Term {
  Value tensor;
  int64_t position = 0;
  int64_t offset = 0;
};

std::optional<int64_t> KnownElement(Value tensor, int64_t position) {
  const std::optional<Dims> contents = Contents(tensor);
  if (!contents || contents->empty()) return std::nullopt;
  const Dim element = contents->size() == 1 ? contents->front() : (*contents)[position];
  if (!element.is_static() || element.size() != static_cast<int32_t>(element.size())) {
    return std::nullopt;
  }
  return element.size();
}

// Follows an element back through an op that only moves those of its first `count` operands, by
// running the op on their numbers.
std::optional<Term> ThroughMove(const Term& term, int count) {
  const Node& node = term.tensor.node();
  Values operands = node.inputs();
  for (int i = 0; i < count; ++i) {
    if (!Contents(operands[i])) return std::nullopt;
    const Ints sizes = operands[i].shape().sizes();
    const int64_t first = int64_t{i} * kMaxContents;
    operands[i] = Constant(node.module(),
                           Tensor::Vector(Iota(first, first + Product(sizes))).Reshaped(sizes));
  }
  const std::optional<Ints> moved = ConstantInts(Rebuild(node, operands)[0]);
  if (!moved) return std::nullopt;
  const int64_t number = (*moved)[term.position];
  return Term{node.input(static_cast<int>(number / kMaxContents)), number % kMaxContents,
              term.offset};
}

std::optional<Term> StepBack(const Term& term) {
  const Node& node = term.tensor.node();
  const bool widens = node.Is(op::kCast) && node.input(0).dtype() == DType::kInt32;
  if (widens || IsReshape(node)) {
    return Term{node.input(0), term.position, term.offset};
  }
  if (node.Is(op::kConcat)) return ThroughMove(term, node.input_count());
  if (node.Is(op::kGather) || node.Is(op::kSlice)) return ThroughMove(term, 1);
  for (int i = 0; node.Is(op::kAdd) && i < 2; ++i) {
    const Value addend = node.input(1 - i);
    if (node.input(i).shape() != term.tensor.shape()) continue;
    if (addend.shape() != term.tensor.shape() && addend.shape().elements() != 1) continue;
    if (const std::optional<int64_t> known = KnownElement(addend, term.position)) {
      return Term{node.input(i), term.position, term.offset + *known};
    }
  }
  return std::nullopt;
}

Term Trace(Value tensor, int64_t position) {
  Term term = {.tensor = tensor, .position = position};
  for (int step = 0; step < kMostSteps && Contents(term.tensor); ++step) {
    if (const std::optional<int64_t> known = KnownElement(term.tensor, term.position)) {
      return {.offset = term.offset + *known};
    }
    const std::optional<Term> earlier = StepBack(term);
    if (!earlier) break;
    term = *earlier;
  }
  return term;
}

// Paddings less crops, if all are known and none is negative. For an open size, both hold the same
// computed remainder, which cancels.
std::optional<Ints> NetPadding(Value paddings, Value crops, int64_t count) {
  Ints net;
  for (int64_t position = 0; position < count; ++position) {
    const Term added = Trace(paddings, position);
    const Term taken = Trace(crops, position);
    if (added.tensor != taken.tensor || added.position != taken.position ||
        added.offset < taken.offset) {
      return std::nullopt;
    }
    net.push_back(added.offset - taken.offset);
  }
  return net;
}

// A node on the way from the SpaceToBatch, and the operand by which the image enters it.
struct Step {
  Node* node;
  int operand;
};

std::optional<int> ImageOperand(const Node& node) {
  if (node.Is(op::kConv) || node.Is(op::kTranspose) || node.Is(op::kSqueeze) ||
      node.Is(op::kUnsqueeze)) {
    return 0;
  }
  const auto is_computed = [](Value input) { return input.constant() == nullptr; };
  const Values& inputs = node.inputs();
  if (node.op().axes != AxisUse::kElementwise || node.HasEffects() ||
      std::count_if(inputs.begin(), inputs.end(), is_computed) != 1) {
    return std::nullopt;
  }
  return std::find_if(inputs.begin(), inputs.end(), is_computed) - inputs.begin();
}

// The steps from a SpaceToBatch to `image`, in order; none unless they hold just one Conv.
std::vector<Step> StepsTo(Value image) {
  std::vector<Step> steps;
  bool past_conv = false;
  while (image.producer(op::kSpaceToBatch) == nullptr) {
    Node& node = image.node();
    const std::optional<int> operand = ImageOperand(node);
    if (!operand || steps.size() == kMostSteps) return {};
    // Before the Conv, arithmetic would change the padding. After it, nothing may be done twice.
    if (past_conv ? node.Is(op::kConv) || node.op().axes == AxisUse::kElementwise
                  : !image.HasOneUse()) {
      return {};
    }
    past_conv = past_conv || node.Is(op::kConv);
    steps.push_back({&node, *operand});
    image = node.input(*operand);
  }
  std::reverse(steps.begin(), steps.end());
  return past_conv ? steps : std::vector<Step>();
}

// For each axis of an image: the index of its side in the block, or one of these.
using Roles = Ints;
constexpr int64_t kUntouched = -1;
constexpr int64_t kBatch = -2;

bool IsZero(const Term& term) { return !term.tensor && term.offset == 0; }

Roles RolesAfter(const Node& deal) {
  const Ints& block = deal.attrs().IntList("block");
  Roles roles(deal.input(0).rank(), kUntouched);
  roles[0] = kBatch;
  for (int64_t i = 0; i < std::ssize(block); ++i) {
    const bool is_padded =
        !IsZero(Trace(deal.input(1), 2 * i)) || !IsZero(Trace(deal.input(1), (2 * i) + 1));
    if (block[i] != 1 || is_padded) roles[i + 1] = i;
  }
  return roles;
}

bool IsAlikeAlongDealtAxes(const Node& node, int image_operand, const Roles& roles) {
  for (int i = 0; i < node.input_count(); ++i) {
    const Value operand = node.input(i);
    if (i == image_operand) continue;
    if (operand.rank() > std::ssize(roles)) return false;
    for (int back = 1; back <= operand.rank(); ++back) {
      if (roles[roles.size() - back] != kUntouched && operand.dim(-back) != 1) return false;
    }
  }
  return true;
}

// Each of these gives the step's result on an image that was not dealt into batches, and updates
// the roles. Null if the step does not work alike on both.

Value RedoConv(const Node& conv, Value image, const Roles& roles, const Ints& block,
               const std::optional<Ints>& net) {
  Window window = WindowOf(conv);
  if (window.same || roles[0] != kBatch || roles[1] != kUntouched) return {};
  for (size_t axis = 0; axis < window.strides.size(); ++axis) {
    const int64_t role = roles[axis + 2];
    if (window.strides[axis] != 1) return {};
    if (role == kUntouched) continue;
    window.dilations[axis] = Product({window.dilations[axis], block[role]});
    window.before[axis] =
        Product({window.before[axis], block[role]}) + (net ? (*net)[2 * role] : 0);
    window.after[axis] =
        Product({window.after[axis], block[role]}) + (net ? (*net)[(2 * role) + 1] : 0);
  }
  const Value bias = conv.input_count() > 2 ? conv.input(2) : Value();
  return Conv(image, conv.input(1), bias, window, conv.attrs().Int("groups"));
}

Value RedoOther(const Step& step, Value image, Roles& roles) {
  const Node& node = *step.node;
  if (node.Is(op::kTranspose)) {
    roles = Permuted(roles, PermOf(node));
  } else if (node.Is(op::kUnsqueeze)) {
    for (int64_t axis : node.attrs().IntList("axes")) {
      if (axis < 0) return {};
      roles.insert(roles.begin() + axis, kUntouched);
    }
  } else if (node.Is(op::kSqueeze)) {
    const Ints& axes = node.attrs().IntList("axes");
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      if (*axis < 0 || roles[*axis] != kUntouched) return {};
      roles.erase(roles.begin() + *axis);
    }
  } else if (!IsAlikeAlongDealtAxes(node, step.operand, roles)) {
    return {};
  }
  Values operands = node.inputs();
  operands[step.operand] = image;
  return Rebuild(node, operands)[0];
}

bool Dilate(Node& collect, Rewriter& rewriter) {
  const std::vector<Step> steps = StepsTo(collect.input(0));
  if (steps.empty()) return rewriter.Decline("no lone Conv lies between it and a SpaceToBatch");
  const Node& deal = steps[0].node->input(steps[0].operand).node();
  const Ints& block = deal.attrs().IntList("block");
  if (block != collect.attrs().IntList("block")) return rewriter.Decline("the blocks differ");

  const Value paddings = deal.input(1);
  const Value crops = collect.input(1);
  const Ints spatial_axes = Iota(1, std::ssize(block) + 1);
  const std::optional<Ints> net = NetPadding(paddings, crops, 2 * std::ssize(block));
  Value image = deal.input(0);
  if (!net) image = Pad(image, At(paddings, 0, 1), At(paddings, 1, 1), spatial_axes);

  Roles roles = RolesAfter(deal);
  for (const Step& step : steps) {
    image = step.node->Is(op::kConv) ? RedoConv(*step.node, image, roles, block, net)
                                     : RedoOther(step, image, roles);
    if (!image) return rewriter.Decline("a step depends on how the image was dealt");
  }
  if (roles != RolesAfter(deal)) return rewriter.Decline("the axes have moved");

  if (!net) {
    const Value ends = ShapeOf(image, 1, std::ssize(block) + 1) - At(crops, 1, 1);
    image = Slice(image, At(crops, 0, 1), ends, spatial_axes);
  }
  return rewriter.Replace(collect, image);
}

}  // namespace

Rules DilationRules() {
  return {{.name = "dilate-convolution", .ops = {&op::kBatchToSpace}, .apply = Dilate}};
}

}  // namespace thaw
