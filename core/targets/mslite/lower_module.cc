#include "core/targets/mslite/lower_module.h"

#include <set>

#include "core/base/text.h"
#include "core/ir/ops.h"
#include "core/ir/ops/image.h"
#include "core/targets/lowering_walk.h"
#include "core/targets/mslite/lower_node.h"
#include "core/targets/mslite/plain_loops.h"
#include "core/targets/mslite/storage.h"

namespace thaw::mslite {
namespace {

void CheckStorable(const Values& values) {
  for (const Value value : values) {
    const Type type = StoredType(value.type());
    if (value.dtype() == DType::kString) {
      Refuse(Code::kUnsupportedByTarget, "MindSpore Lite does not compute with strings");
    }
    if (type.shape.has_rank() && type.shape.rank() > kMaxRank) {
      Refuse(Code::kUnsupportedByTarget,
             Cat("a tensor has ", type.shape.rank(), " axes, and MindSpore Lite's have at most ",
                 kMaxRank));
    }
  }
}

void CheckEnd(Value end) {
  if (end.dtype() == DType::kUnknown) return;
  CheckStorable({end});
  if (end.type().list ||
      !(kF32I32 | kBool | TypeSet{DType::kUInt8, DType::kInt64}).Has(end.dtype())) {
    Refuse(Code::kUnsupportedByTarget,
           Cat("MindSpore Lite has no inputs or outputs of ",
               end.type().list ? "lists" : ToString(end.dtype())),
           "cast it to float32, int32, int64, uint8 or bool in the model");
  }
}

void CheckInput(Value input) {
  CheckEnd(input);
  if (input.shape().elements() == 0) {
    Refuse(Code::kUnsupportedByTarget, "MindSpore Lite takes no input without elements");
  }
}

// The sizes that count what a node finds, which may be nothing.
std::set<Symbol> CountsOfFinds(const Graph& main) {
  std::set<Symbol> counts;
  for (const Node* node : main.OrderedWithBodies()) {
    if (node->Is(op::kNonZero)) counts.insert(node->output().dim(1).symbols()[0]);
    if (node->Is(op::kNonMaxSuppression)) counts.insert(node->output().dim(0).symbols()[0]);
  }
  counts.erase(0);
  return counts;
}

void CheckOutput(Value output, const std::set<Symbol>& counts) {
  CheckEnd(output);
  for (int axis = 0; output.has_rank() && axis + 1 < output.rank(); ++axis) {
    if (output.dim(axis) == 0 || counts.contains(output.dim(axis).symbols()[0])) {
      Refuse(Code::kUnsupportedByTarget,
             Cat("axis ", axis, " of the output may be empty, at which MindSpore Lite crashes"),
             "flatten the output, or pad it to a fixed size");
    }
  }
}

class Walk : public LoweringWalk {
 public:
  explicit Walk(Module& module) : LoweringWalk(module, kPrimitive) {}

  bool Run() && {
    Graph& main = module().main();
    const std::set<Symbol> counts = CountsOfFinds(main);
    Values results = main.results();
    for (Value& result : results) {
      const DType dtype = result.dtype();
      result = Visit(result);
      // An output keeps its type, whatever stands for it.
      if (result.dtype() != dtype) result = Alias(result, {dtype, result.shape()});
    }
    for (const Value input : main.parameters()) Check(input.node(), [&] { CheckInput(input); });
    for (const Value output : main.results())
      Check(output.node(), [&] { CheckOutput(output, counts); });
    if (!Finish()) return false;
    main.SetResults(results);
    main.Sweep();
    return true;
  }

 private:
  Values Replacements(const Node& node) override {
    if (node.Is(op::kConstant)) return LowerConstant(node);
    CheckStorable(node.inputs());
    CheckStorable(node.outputs());
    if (node.Is(op::kWhile) && !IsPlainLoop(node)) return AsPlainLoop(module().node(node.id()));
    return node.bodies().empty() ? LowerNode(node) : Values();
  }

  // A tensor without bytes is no constant to the runtime.
  static Values LowerConstant(const Node& node) {
    const Value value = node.output();
    if (value.constant()->size() > 0 || value.dtype() == DType::kString) return {};
    Emitter ms(node);
    const bool is_converted = value.dtype() == DType::kBool || value.dtype() == DType::kUInt8;
    const DType filled = IsFloat(value.dtype()) || is_converted ? DType::kFloat32 : DType::kInt32;
    const Value zero = Constant(node.module(), Tensor::Zeros(filled, {1}));
    const Value empty =
        ms.Emit("Fill", {zero, ms.Vector(value.constant()->dims())}, {}, {filled, value.shape()});
    return {is_converted ? RuntimeCast(empty, value.dtype()) : empty};
  }

  void Keep(Node& node) override {
    if (!node.Is(kPrimitive) && node.bodies().empty()) return;
    if (node.Is(kPrimitive)) Check(node, [&] { CheckStorable(node.outputs()); });
    for (int i = 0; i < node.input_count(); ++i) node.SetInput(i, Final(node.input(i)));
    for (Graph* body : node.bodies()) {
      Values results = body->results();
      for (Value& result : results) result = Final(result);
      body->SetResults(results);
    }
  }

  void Check(const Node& node, absl::FunctionRef<void()> check) {
    try {
      check();
    } catch (const Refusal& refusal) {
      findings().push_back(module().About(node, refusal.diagnostic()));
    }
  }
};

}  // namespace

bool LowerModule(Module& module) {
  // Lowerings count a value's uses, so no unused node may be left.
  module.main().Sweep();
  return Walk(module).Run();
}

}  // namespace thaw::mslite
