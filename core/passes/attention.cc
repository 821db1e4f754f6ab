// Recognises scaled dot-product attention.
#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"
#include "core/passes/matching.h"
#include "core/passes/permutation.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// Operand 0 or 1 of a product, with its transposition spelt out.
Value PlainOperand(const Node& product, int index) {
  const Value operand = product.input(index);
  return product.attrs().Bool(index == 0 ? "transpose_a" : "transpose_b")
             ? MoveAxis(operand, -1, -2)
             : operand;
}

bool FuseAttention(Node& node, Rewriter& rewriter) {
  const Node* softmax = node.input(0).producer(op::kSoftmax);
  if (softmax == nullptr || !IsPrivateTo(node.input(0), node) || node.attrs().Bool("transpose_a") ||
      softmax->attrs().Int("axis") != node.input(0).rank() - 1 || node.input(0).rank() < 3) {
    return rewriter.Decline("no Softmax of its own over the keys");
  }
  const Node* user = softmax;
  Value scores = softmax->input(0);
  Value mask;
  if (const Node* sum = scores.producer(op::kAdd); sum != nullptr && IsPrivateTo(scores, *user)) {
    user = sum;
    mask = sum->input(1);
    scores = sum->input(0);
  }
  double scale = 1;
  if ((scores.node().Is(op::kMul) || scores.node().Is(op::kDiv)) && IsPrivateTo(scores, *user)) {
    user = &scores.node();
    const std::optional<WithConstant> operands = SplitConstant(*user);
    const std::optional<double> number = operands ? UniformValue(operands->constant) : std::nullopt;
    if (!operands || !number || (user->Is(op::kDiv) && operands->constant_is_first))
      return rewriter.Decline("no plain scale");
    scale = user->Is(op::kMul) ? *number : 1 / *number;
    scores = operands->variable;
  }
  const Node* product = scores.producer(op::kMatMul);
  if (product == nullptr || !IsPrivateTo(scores, *user) ||
      scores.shape() != node.input(0).shape()) {
    return rewriter.Decline("no product of queries and keys");
  }
  Values inputs = {PlainOperand(*product, 0), PlainOperand(*product, 1), PlainOperand(node, 1)};
  if (mask) inputs.push_back(mask);
  return rewriter.Replace(node, Make(op::kAttention, inputs, {{"scale", scale}}));
}

// Keys are transposed into heads, and again for the product. One Transpose does both.
bool MergeTransposeIntoKeys(Node& node, Rewriter& rewriter) {
  const Node* transpose = node.input(1).producer(op::kTranspose);
  if (transpose == nullptr || !node.attrs().Bool("transpose_b") ||
      !IsPrivateTo(node.input(1), node)) {
    return rewriter.Decline("it is transposed once");
  }
  Ints perm = PermOf(*transpose);
  std::swap(perm[perm.size() - 1], perm[perm.size() - 2]);
  return rewriter.Replace(node, MatMul(node.input(0), Transpose(transpose->input(0), perm),
                                       node.attrs().Bool("transpose_a")));
}

}  // namespace

Rules AttentionRules() {
  return {{"merge-transposes-of-keys", {&op::kMatMul}, MergeTransposeIntoKeys},
          {"fuse-attention", {&op::kMatMul}, FuseAttention}};
}

}  // namespace thaw
