#include "core/tf_parser/handover.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/ir/opaque.h"
#include "core/tf_parser/foreign_ops.h"
#include "core/tf_parser/forms/references.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

using Kind = ForeignStep::Argument::Kind;

bool TensorFlowCanDo(Code code) {
  return code == Code::kUnsupportedOp || code == Code::kUnsupportedForm ||
         code == Code::kUnknownRank || code == Code::kUnsupportedByTarget ||
         code == Code::kInputPipeline;
}

bool IsConstruct(const Step& step) { return step.branch != nullptr || step.loop != nullptr; }

// Whether the importer inlines the node, so that the nodes of its function are steps themselves.
bool IsCall(const FlowNode& node) { return !CalleeOf(*node.def).empty(); }

// Why the node that gives `outputs` was refused, if it was made from `first_id` on and refused for
// something that TensorFlow can do.
std::optional<Diagnostic> RefusalAmong(const Values& outputs, uint32_t first_id) {
  const Node* node = outputs.empty() || !outputs[0] ? nullptr : outputs[0].producer(op::kOpaque);
  if (node == nullptr || node->id() < first_id || Handover::IsForeign(*node)) return std::nullopt;
  const Attributes& attrs = node->attrs();
  if (attrs.Has("code")) {
    const auto code = static_cast<Code>(attrs.Int("code"));
    if (!TensorFlowCanDo(code)) return std::nullopt;
    return Diagnostic{.code = code, .message = attrs.String("message")};
  }
  const auto follows_refusal = [](Value input) {
    return input.dtype() == DType::kUnknown && !Handover::IsForeign(input.node());
  };
  if (std::any_of(node->inputs().begin(), node->inputs().end(), follows_refusal)) return {};
  return Diagnostic{.code = Code::kUnsupportedForm,
                    .message = "the type of an operand is not known"};
}

Type WithoutFacts(const Type& type) {
  return {.dtype = type.dtype, .shape = type.shape, .list = type.list};
}

}  // namespace

// Gathers the nodes of a step and what they take from outside, as it is before the step runs.
class Handover::Recording {
 public:
  Recording(const Handover& handover, const Site& site, const Step& step)
      : handover_(handover), site_(site), step_(step) {
    for (const int node : step.nodes()) MemberOf(node);
    foreign_.ends = static_cast<int>(members_.size());
    foreign_.has_unclear_outputs = !site.prefix.empty() && HasUnclearOutputs(site.graph, step.node);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (size_t i = 0; i < members_.size(); ++i) AddMember(site.graph[members_[i]]);
  }

  // Makes the Opaque node, whose results take the place of the step's outputs.
  ForeignStep Finish(int64_t position) && {
    Types types;
    for (const int node : step_.nodes()) AddResults(node, types);
    for (auto& [handle, argument] : resources_) {
      const Values now = site_.resources.Read(handle);
      ForeignStep::Argument& resource = foreign_.arguments[argument];
      resource.is_written = now[0] != operands_[resource.operand];
      for (size_t i = 0; resource.is_written && i < now.size(); ++i) {
        const Value before = operands_[resource.operand + i];
        const Shape shape = before.has_rank() ? Shape::OfRank(before.rank()) : Shape();
        types.push_back(now[i].dtype() == DType::kUnknown ? Type{before.dtype(), shape}
                                                          : WithoutFacts(now[i].type()));
      }
    }
    const Node& node =
        MakeOpaque(site_.module, std::nullopt, operands_, std::move(types), {{"step", position}});
    int next = 0;
    for (const Edge result : foreign_.results) {
      site_.outputs[members_[result.node]][result.output] = node.output(next++);
    }
    for (const auto& [handle, argument] : resources_) {
      if (!foreign_.arguments[argument].is_written) continue;
      Values state = {node.output(next++)};
      if (foreign_.arguments[argument].kind == Kind::kTable) state.push_back(node.output(next++));
      site_.resources.Write(handle, state);
    }
    return std::move(foreign_);
  }

 private:
  int MemberOf(int node) {
    const auto [entry, is_new] = positions_.try_emplace(node, members_.size());
    if (is_new) members_.push_back(node);
    return entry->second;
  }

  // Switch and Enter are steps of the graph around them too, but belong to what they lead into.
  bool IsInside(Edge edge) const {
    const FlowNode& node = site_.graph[edge.node];
    if (!IsConstruct(step_) || node.def == nullptr || !node.resolved) return false;
    if (site_.fed.contains({edge.node, std::max(edge.output, 0)})) return false;
    return positions_.contains(edge.node) || node.role == Role::kSwitch ||
           node.role == Role::kEnter ||
           !handover_.outermost_.contains(Cat(site_.prefix, node.def->name));
  }

  void AddMember(const FlowNode& node) {
    ForeignStep::Member member = {Cat(site_.prefix, node.def->name), node.def, node.def->attrs};
    for (NamedAttr& attr : member.attrs) {
      if (site_.attrs == nullptr || attr.value.kind() != AttrValue::Kind::kPlaceholder) continue;
      if (const AttrValue* value = FindAttr(*site_.attrs, attr.value.Placeholder())) {
        attr.value = *value;
      }
    }
    for (const Edge input : node.inputs) {
      if (IsInside(input)) {
        member.inputs.push_back({MemberOf(input.node), input.output});
      } else if (input.output != Edge::kControl) {
        const std::string_view op = node.def->op;
        const bool takes_reference = op.starts_with("Ref") || Updates(op);
        member.inputs.push_back(
            {ForeignStep::kOutside, ArgumentOf(site_.value_of(input), takes_reference)});
      }
    }
    foreign_.nodes.push_back(std::move(member));
  }

  int ArgumentOf(Value value, bool takes_reference) {
    if (!takes_reference) value = site_.resources.Dereferenced(value);
    const auto [entry, is_new] = arguments_.try_emplace(value.id(), foreign_.arguments.size());
    if (!is_new) return entry->second;
    ForeignStep::Argument argument = {.operand = static_cast<int>(operands_.size())};
    Values held = {value};
    if (const Resources::Resource* resource = site_.resources.Find(value)) {
      argument.kind = resource->kind == Resources::Kind::kVariable ? Kind::kVariable
                      : resource->kind == Resources::Kind::kTable  ? Kind::kTable
                                                                   : Kind::kReference;
      argument.table = resource->node;
      held = site_.resources.Read(value);
      resources_.emplace_back(value, entry->second);
    }
    operands_.insert(operands_.end(), held.begin(), held.end());
    foreign_.arguments.push_back(argument);
    return entry->second;
  }

  // The step has been translated as far as it can be, which tells most types.
  void AddResults(int node, Types& types) {
    Values& outputs = site_.outputs[node];
    outputs.resize(std::max<size_t>(outputs.size(), site_.graph[node].output_count));
    const int member = MemberOf(node);
    for (int i = 0; i < std::ssize(outputs); ++i) {
      // A loop hands weights and variables on as they are.
      if (outputs[i] && arguments_.contains(outputs[i].id())) continue;
      foreign_.results.push_back({member, i});
      Type type = outputs[i] ? WithoutFacts(outputs[i].type()) : Type();
      if (type.dtype == DType::kUnknown || (!type.list && !type.shape.has_rank())) {
        const Type told = ForeignType(site_.graph, {node, i}, foreign_.nodes[member].attrs,
                                      FirstOperand(), site_.trusts_sizes);
        type = {type.dtype == DType::kUnknown ? told.dtype : type.dtype, told.shape};
      }
      types.push_back(std::move(type));
    }
  }

  Type FirstOperand() const {
    const bool has_one = !IsConstruct(step_) && !operands_.empty() && !operands_[0].type().list;
    return has_one ? operands_[0].type() : Type();
  }

  const Handover& handover_;
  const Site& site_;
  const Step& step_;
  ForeignStep foreign_;
  Values operands_;
  // The graph's node for each of foreign_.nodes, and back.
  std::vector<int> members_;
  std::unordered_map<int, int> positions_;
  // Positions in foreign_.arguments: by the id of a value, and for each handle.
  std::unordered_map<uint64_t, int> arguments_;
  std::vector<std::pair<Value, int>> resources_;
};

bool Handover::Take(const Diagnostics& errors) {
  const size_t before = taken_.size();
  taken_.merge(postponed_);
  for (const Diagnostic& error : errors) {
    if (error.severity != Severity::kError || !TensorFlowCanDo(error.code)) continue;
    if (outermost_.contains(error.node)) taken_.try_emplace(error.node, error);
    if (const auto owner = owners_.find(error.node); owner != owners_.end()) {
      taken_.try_emplace(owner->second, error);
    }
  }
  return taken_.size() > before;
}

Diagnostic Handover::ReasonFor(const Node& node) const {
  Diagnostic reason = reasons_[node.attrs().Int("step")];
  const bool lies_within =
      !reason.node.empty() && reason.node != node.module().About(node, {}).node;
  reason.severity = Severity::kWarning;
  reason.message =
      Cat(lies_within ? "its loop or conditional is " : "", "left to TensorFlow: ", reason.message);
  reason.remedy = "run the parts in order, and those that are GraphDefs in TensorFlow";
  return reason.node.empty() ? node.module().About(node, reason) : reason;
}

bool Handover::IsForeign(const Node& node) {
  return node.Is(op::kOpaque) && node.attrs().Has("step");
}

bool Handover::IsBound(Value value) const {
  const DType dtype = value.dtype();
  if (value.type().list || dtype == DType::kUnknown || dtype == DType::kHandle) return true;
  if (IsComplex(dtype)) return true;
  if (!IsForeign(value.node())) return false;
  // Translating makes a flag of an array's handle.
  const ForeignStep& step = steps_[value.node().attrs().Int("step")];
  return value.index() == 0 && step.nodes[0].def->op == "TensorArrayV3";
}

void Handover::Run(const Site& site, const Step& step, const std::function<void()>& translate) {
  const FlowNode& node = site.graph[step.node];
  for (const int each : step.nodes())
    outermost_.insert(Cat(site.prefix, site.graph[each].def->name));
  running_ = Cat(site.prefix, node.def->name);
  if (IsCall(node) || (node.role != Role::kPlain && !IsConstruct(step))) return translate();

  std::optional<Diagnostic> reason;
  if (const auto taken = taken_.find(running_); taken != taken_.end()) reason = taken->second;
  bool takes_state = false;
  for (int i = 0; i < node.data_inputs && !IsConstruct(step); ++i) {
    const Value input = site.value_of(node.inputs[i]);
    const Resources::Resource* resource = site.resources.Find(input);
    takes_state |= resource != nullptr && MayWrite(node.def->op, resource->kind);
    if (!reason && IsForeign(input.node()) && IsBound(input)) reason = Entangled();
  }
  std::optional<Recording> recording;
  if (reason) {
    recording.emplace(*this, site, step);
    try {
      translate();
    } catch (const Refusal& refusal) {
      if (!TensorFlowCanDo(refusal.diagnostic().code)) throw;
    }
  } else {
    const uint32_t first_id = site.module.node_count();
    translate();
    if (IsConstruct(step)) return;
    reason = RefusalAmong(site.outputs[step.node], first_id);
    if (!reason) return;
    // A step that may have written is recorded by the next import, before it does.
    if (takes_state) {
      postponed_.try_emplace(running_, *std::move(reason));
      return;
    }
    recording.emplace(*this, site, step);
  }
  steps_.push_back(std::move(*recording).Finish(std::ssize(steps_)));
  reasons_.push_back(*std::move(reason));
}

Diagnostic Entangled() {
  return {.code = Code::kUnsupportedForm,
          .message =
              "it shares a list, or a tensor that is complex or of unknown type, with a "
              "node that TensorFlow runs"};
}

}  // namespace thaw::tf
