#include "core/passes/split_complex.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/base/text.h"
#include "core/ir/ops.h"
#include "core/ir/ops/blocks.h"
#include "core/ir/ops/complex.h"
#include "core/passes/complex_arithmetic.h"

namespace thaw {
namespace {

using Parts = ComplexParts;

bool HasComplex(const Values& values) {
  return std::any_of(values.begin(), values.end(), [](Value x) { return IsComplex(x.dtype()); });
}

bool HasComplex(const Module& module) {
  for (uint32_t id = 0; id < module.node_count(); ++id) {
    const Node& node = module.node(id);
    for (int i = 0; !node.erased() && i < node.output_count(); ++i) {
      if (IsComplex(node.output(i).dtype())) return true;
    }
  }
  return false;
}

Type TypeOfPart(Type type) {
  type.dtype = PartType(type.dtype);
  return type;
}

Type TypeOfPairs(Type type) {
  if (IsComplex(type.dtype) && type.shape.has_rank()) {
    Dims dims = type.shape.dims();
    dims.emplace_back(2);
    type.shape = dims;
  }
  return TypeOfPart(type);
}

Parts PartsOfPairs(Value pairs) { return {At(pairs, 0, -1), At(pairs, 1, -1)}; }

Parts PartsOfConstant(Module& module, const Tensor& tensor) {
  const DType dtype = PartType(tensor.dtype());
  // A fill stays one.
  const Tensor stored =
      tensor.stored_size() == 1 && tensor.size() > 1 ? tensor.Take({}, Ints{0}) : tensor;
  const Tensor pairs = Tensor::View(dtype, {stored.size(), 2}, stored.Bytes());
  const auto part = [&](int index) {
    return Constant(module,
                    pairs.Sliced(1, index, 1).Reshaped(stored.dims()).BroadcastTo(tensor.dims()));
  };
  return {part(0), part(1)};
}

// Whether the op treats the two parts alike and apart: it moves elements, or is linear.
bool WorksOnEachPart(const Node& node) {
  static constexpr std::array kOps = {&op::kNeg,
                                      &op::kAdd,
                                      &op::kSub,
                                      &op::kSelect,
                                      &op::kCast,
                                      &op::kReduceSum,
                                      &op::kCumSum,
                                      &op::kReduceMean,
                                      &op::kShape,
                                      &op::kReshape,
                                      &op::kSqueeze,
                                      &op::kUnsqueeze,
                                      &op::kTranspose,
                                      &op::kExpand,
                                      &op::kConcat,
                                      &op::kSplit,
                                      &op::kSlice,
                                      &op::kPad,
                                      &op::kGatherElements,
                                      &op::kTile,
                                      &op::kGather,
                                      &op::kGatherNd,
                                      &op::kSpaceToBatch,
                                      &op::kBatchToSpace,
                                      &op::kSpaceToDepth,
                                      &op::kDepthToSpace};
  if (node.Is(op::kScatterNd)) {
    const std::string& reduction = node.attrs().String("reduction");
    return reduction == "none" || reduction == "add";
  }
  const auto is_list = [](Value x) { return x.type().list.has_value(); };
  return std::find(kOps.begin(), kOps.end(), &node.op()) != kOps.end() || is_list(node.output()) ||
         std::any_of(node.inputs().begin(), node.inputs().end(), is_list);
}

class Splitter {
 public:
  void SplitMain(Graph& main) {
    ReplaceParameters(
        main, [&](const Type& type) { return PartsOfPairs(main.AddParameter(TypeOfPairs(type))); });
    SplitNodes(main);
    const BuildScope scope(main);
    main.SetResults(AsPairs(main.results()));
    main.Sweep();
  }

 private:
  // A value that is not complex stands for both of its parts.
  Parts PartsOf(Value x) {
    if (!IsComplex(x.dtype())) return {x, x};
    if (const Tensor* constant = x.constant()) {
      const BuildScope scope(x.node());
      if (!parts_.contains(x.id())) parts_[x.id()] = PartsOfConstant(x.module(), *constant);
    }
    return parts_.at(x.id());
  }

  Values AsPairs(Values values) {
    for (Value& x : values) {
      if (!IsComplex(x.dtype())) continue;
      const Parts parts = PartsOf(x);
      x = Stack({parts.real, parts.imag}, -1);
    }
    return values;
  }

  // One value for each of `values`, but two where the one in `model` is complex.
  Values SideBySide(const Values& values, const Values& model) {
    Values flat;
    for (size_t i = 0; i < values.size(); ++i) {
      const Parts parts = PartsOf(values[i]);
      flat.push_back(parts.real);
      if (IsComplex(model[i].dtype())) flat.push_back(parts.imag);
    }
    return flat;
  }

  void Define(Value old, Parts parts) {
    if (!IsComplex(old.dtype())) {
      old.ReplaceUsesWith(parts.real);
      return;
    }
    for (Value part : {parts.real, parts.imag}) {
      if (&part.node().graph() == &old.node().graph()) part.Refine(TypeOfPart(old.type()));
    }
    parts_[old.id()] = parts;
  }

  // Parameters are added at the end, so all are made anew to keep their order.
  void ReplaceParameters(Graph& graph, absl::FunctionRef<Parts(const Type&)> add_complex) {
    if (!HasComplex(graph.parameters())) return;
    for (size_t left = graph.parameters().size(); left > 0; --left) {
      const Value old = graph.parameters()[0];
      const BuildScope scope(old.node());
      Define(old, IsComplex(old.dtype()) ? add_complex(old.type())
                                         : Parts{graph.AddParameter(old.type())});
      graph.RemoveParameter(0);
    }
  }

  // NOLINTBEGIN(misc-no-recursion): as deep as bodies nest, which is limited.
  void SplitNodes(Graph& graph) {
    for (Node* node : graph.Ordered()) {
      const BuildScope scope(*node);
      if (!node->bodies().empty()) {
        SplitControlFlow(*node);
      } else if (HasComplex(node->inputs()) || HasComplex(node->outputs())) {
        SplitNode(*node);
      }
    }
  }

  void SplitControlFlow(Node& node) {
    const Values outputs = node.outputs();
    Values inputs = node.inputs();
    Values results = outputs;
    if (node.Is(op::kWhile)) {
      Values model = node.bodies()[0]->parameters();
      model.insert(model.begin(), inputs[0]);
      inputs = SideBySide(inputs, model);
      results.insert(results.begin(), inputs[1]);
    }
    for (Graph* body : node.bodies()) {
      ReplaceParameters(*body, [&](const Type& type) {
        return Parts{body->AddParameter(TypeOfPart(type)), body->AddParameter(TypeOfPart(type))};
      });
      SplitNodes(*body);
      body->SetResults(SideBySide(body->results(), results));
    }
    if (!HasComplex(outputs)) {
      node.SetInputs(inputs);
      return;
    }
    const Node& split = node.module().NewNode(node.op(), inputs, node.attrs(), node.bodies());
    int next = 0;
    for (Value old : outputs) {
      const Value real = split.output(next++);
      Define(old, {real, IsComplex(old.dtype()) ? split.output(next++) : real});
    }
  }
  // NOLINTEND(misc-no-recursion)

  void SplitNode(const Node& node) {
    if (node.Is(op::kConstant)) return;
    std::vector<Parts> operands;
    for (Value input : node.inputs()) operands.push_back(PartsOf(input));
    if (node.Is(op::kOpaque) || node.Is(op::kCustom)) {
      PassPairs(node);
    } else if (WorksOnEachPart(node)) {
      ApplyToEachPart(node, operands);
    } else {
      Define(node.output(), Compute(node, operands));
    }
  }

  void PassPairs(const Node& node) {
    Types types;
    for (Value old : node.outputs()) types.push_back(TypeOfPairs(old.type()));
    const Node& made =
        node.module().NewNode(node.op(), AsPairs(node.inputs()), node.attrs(), {}, types);
    for (int i = 0; i < node.output_count(); ++i) {
      const Value old = node.output(i);
      Define(old, IsComplex(old.dtype()) ? PartsOfPairs(made.output(i)) : Parts{made.output(i)});
    }
  }

  void ApplyToEachPart(const Node& node, const std::vector<Parts>& operands) {
    Attributes attributes = node.attrs();
    for (const Attribute& attribute : node.attrs().all()) {
      if (const auto* dtype = std::get_if<DType>(&attribute.content())) {
        attributes = attributes.With({attribute.name(), PartType(*dtype)});
      }
    }
    const auto apply = [&](Value Parts::* part) {
      Values inputs;
      for (const Parts& operand : operands) inputs.push_back(operand.*part);
      if (node.op().infer != nullptr && !inputs.empty())
        return MakeAll(node.op(), inputs, attributes);
      Types types;
      for (Value old : node.outputs()) types.push_back(TypeOfPart(old.type()));
      return node.module().NewNode(node.op(), inputs, attributes, {}, types).outputs();
    };
    const Values real = apply(&Parts::real);
    Values imag = HasComplex(node.outputs()) ? apply(&Parts::imag) : real;
    if (node.Is(op::kCast) && !IsComplex(node.input(0).dtype())) imag = {FullLike(real[0], 0)};
    for (int i = 0; i < node.output_count(); ++i) Define(node.output(i), {real[i], imag[i]});
  }

  // A real result is given as the real part.
  static Parts Compute(const Node& node, const std::vector<Parts>& in) {
    if (node.Is(op::kReal)) return {in[0].real};
    if (node.Is(op::kImag)) return {in[0].imag};
    if (node.Is(op::kEqual)) {
      const Value same_real = Equal(in[0].real, in[1].real);
      return {And(same_real, Equal(in[0].imag, in[1].imag))};
    }
    if (node.Is(op::kComplex)) {
      const auto widen = [&](Value part, Value other) {
        return part.shape() == node.output().shape() ? part : Expand(part, ShapeOf(other));
      };
      return {widen(in[0].real, in[1].real), widen(in[1].real, in[0].real)};
    }
    if (const std::optional<Parts> result = ComputeOnParts(node, in)) return *result;
    throw Refusal(node.module().About(
        node, {.code = Code::kUnsupportedForm,
               .message = Cat(node.op().name, " has no form for complex numbers"),
               .remedy = "apply it to the real and imaginary parts in the model"}));
  }

  std::unordered_map<uint64_t, Parts> parts_;
};

}  // namespace

void SplitComplex(Module& module) {
  if (HasComplex(module)) Splitter().SplitMain(module.main());
}

}  // namespace thaw
