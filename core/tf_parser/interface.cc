#include "core/tf_parser/interface.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/nearest_name.h"
#include "core/base/text.h"
#include "core/tf_parser/declared_type.h"
#include "core/tf_parser/forms/references.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/output_search.h"

namespace thaw::tf {
namespace {

End EndAt(std::string_view tensor, std::string_view key = {}) {
  const TensorName parsed = ParseTensorName(tensor);
  return {key.empty() ? Cat(parsed.node, ":", parsed.output) : std::string(key),
          std::string(parsed.node), parsed.output};
}

bool SameTensor(const End& a, const End& b) { return a.node == b.node && a.output == b.output; }

// The names, as "call/node", of the nodes inside the calls that give the signature's outputs, or
// without one inside any. A function counts at its first call only.
std::vector<std::string> NamesInCalls(const GraphDef& graph, const Signature* signature) {
  constexpr int kMaxDepth = 8;
  std::map<std::string_view, const FunctionDef*> unvisited;
  for (const FunctionDef& function : graph.functions) unvisited[function.name] = &function;
  const auto gives_output = [&](const NodeDef& node) {
    return signature == nullptr ||
           std::any_of(signature->outputs.begin(), signature->outputs.end(),
                       [&](const SignatureTensor& output) {
                         return ParseTensorName(output.tensor).node == node.name;
                       });
  };
  std::vector<std::string> names;
  std::vector<std::pair<std::string, std::span<const NodeDef>>> level = {{"", graph.nodes}};
  for (int depth = 0; depth <= kMaxDepth; ++depth) {
    for (const auto& [prefix, nodes] : std::exchange(level, {})) {
      for (const NodeDef& node : nodes) {
        if (depth > 0) names.push_back(Cat(prefix, node.name));
        const auto callee = unvisited.find(CalleeOf(node));
        if (callee == unvisited.end() || (depth == 0 && !gives_output(node))) continue;
        level.emplace_back(Cat(prefix, node.name, "/"), callee->second->nodes);
        unvisited.erase(callee);
      }
    }
  }
  return names;
}

std::string KeysOf(const std::vector<SignatureTensor>& tensors) {
  constexpr size_t kMaxListed = 12;
  std::vector<std::string> keys;
  for (const SignatureTensor& tensor :
       std::span(tensors).first(std::min(tensors.size(), kMaxListed))) {
    keys.push_back(Cat("'", tensor.key, "'"));
  }
  if (tensors.size() > kMaxListed)
    keys.push_back(Cat("and ", tensors.size() - kMaxListed, " more"));
  return keys.empty() ? "nothing" : Join(keys);
}

class InterfaceChooser {
 public:
  InterfaceChooser(const Model& model, const FlowGraph& graph, const ImportOptions& options)
      : model_(model), graph_(graph), options_(options), signature_(ChooseUnlessCut()) {}

  Interface Choose() && {
    for (const ImportOptions::FixedInput& fixed : options_.fixed_inputs) {
      AddInput(Named(fixed.name, &Signature::inputs)).fixed_value = fixed.value;
    }
    for (const std::string& name : options_.use_default) defaulted_.insert(WithDefault(name).node);
    for (const ImportOptions::Input& input : options_.inputs) {
      const End end = Named(input.name, &Signature::inputs);
      if (!defaulted_.contains(end.node)) AddInput(end).given_shape = input.shape;
    }
    for (const std::string& name : options_.ignore_default) AddInput(WithDefault(name));
    ChooseOutputs();
    if (signature_ != nullptr) {
      AddSignatureInputs();
    } else if (options_.inputs.empty()) {
      AddPlaceholders();
    }
    for (const std::string& name : options_.inputs_as_nchw)
      Among(chosen_.inputs, name, "input").as_nchw = true;
    for (const std::string& name : options_.outputs_as_nchw)
      Among(chosen_.outputs, name, "output").as_nchw = true;
    chosen_.signature = signature_;
    return std::move(chosen_);
  }

 private:
  using Side = std::vector<SignatureTensor> Signature::*;

  // A user who names tensors at both ends need not choose among the signatures.
  const Signature* ChooseUnlessCut() const {
    try {
      return ChooseSignature(model_, options_.signature);
    } catch (const Refusal&) {
      const auto is_tensor = [&](const std::string& name) {
        return graph_.Find(ParseTensorName(name).node).has_value();
      };
      if (!options_.signature.empty() || options_.outputs.empty() ||
          !std::all_of(options_.outputs.begin(), options_.outputs.end(), is_tensor)) {
        throw;
      }
      return nullptr;
    }
  }

  // A key of the signature, or a tensor.
  End Named(std::string_view name, Side side) const {
    if (signature_ != nullptr) {
      for (const SignatureTensor& tensor : signature_->*side) {
        if (tensor.key == name) return EndAt(tensor.tensor, tensor.key);
      }
    }
    End end = EndAt(name);
    // Other converters spell a key as a tensor: "key:0".
    if (signature_ != nullptr && end.output == 0 && !graph_.Find(end.node)) {
      for (const SignatureTensor& tensor : signature_->*side) {
        if (tensor.key == end.node) return EndAt(tensor.tensor, tensor.key);
      }
    }
    const bool may_be_in_call =
        !model_.graph.functions.empty() && end.node.find('/') != std::string::npos;
    if (!graph_.Find(end.node) && !may_be_in_call) RefuseUnknownName(model_, signature_, name);
    return end;
  }

  const NodeDef* DefOf(const End& end) const {
    const std::optional<int> node = graph_.Find(end.node);
    return node ? graph_[*node].def : nullptr;
  }

  End WithDefault(std::string_view name) const {
    End end = Named(name, &Signature::inputs);
    const NodeDef* def = DefOf(end);
    if (def == nullptr || def->op != "PlaceholderWithDefault") {
      Refuse(Code::kInvalidOption, Cat("'", name, "' is not a PlaceholderWithDefault"));
    }
    return end;
  }

  InputEnd& AddInput(const End& end) {
    const auto [entry, is_new] =
        input_positions_.try_emplace({end.node, end.output}, chosen_.inputs.size());
    if (!is_new) return chosen_.inputs[entry->second];
    InputEnd& input = chosen_.inputs.emplace_back(InputEnd{end});
    const NodeDef* def = DefOf(end);
    if (def != nullptr && IsPlaceholder(def->op)) {
      if (end.output != 0)
        Refuse(Code::kUnknownName, Cat("'", end.node, "' has only the output '", end.node, ":0'"));
      input.type = PlaceholderType(*def, model_.graph.producer);
    }
    return input;
  }

  // The default of a PlaceholderWithDefault, if it is stored.
  std::optional<Tensor> StoredDefault(const NodeDef& placeholder) const {
    const std::optional<Edge> input =
        placeholder.inputs.empty() ? std::nullopt : graph_.FindInput(placeholder.inputs[0]);
    const NodeDef* source = input ? graph_[graph_.SkipIdentities(*input).node].def : nullptr;
    const AttrValue* value =
        source != nullptr && source->op == "Const" ? FindAttr(source->attrs, "value") : nullptr;
    return value == nullptr ? std::nullopt : std::optional(value->TensorValue());
  }

  // An input that the user did not name.
  void AddFoundInput(const End& end) {
    if (defaulted_.contains(end.node) || input_positions_.contains({end.node, end.output})) return;
    InputEnd& input = AddInput(end);
    input.droppable = true;
    const NodeDef* def = DefOf(end);
    if (def != nullptr && def->op == "PlaceholderWithDefault")
      input.default_value = StoredDefault(*def);
  }

  // Of two keys for one tensor the later one counts, as when TensorFlow is fed both.
  void AddSignatureInputs() {
    std::map<std::string, std::string_view> last_keys;
    for (const SignatureTensor& input : signature_->inputs)
      last_keys[EndAt(input.tensor).name] = input.key;
    for (const SignatureTensor& input : signature_->inputs) {
      const std::string tensor = EndAt(input.tensor).name;
      if (input.key == last_keys[tensor]) {
        AddFoundInput(EndAt(input.tensor, input.key));
        continue;
      }
      chosen_.warnings.push_back(
          {.severity = Severity::kWarning,
           .code = Code::kAmbiguousChoice,
           .message = Cat("the inputs '", input.key, "' and '", last_keys[tensor],
                          "' are both the tensor '", tensor, "', and become one"),
           .remedy = "it takes the later name, unless --inputs gives the other"});
    }
  }

  void AddPlaceholders() {
    for (const NodeDef& node : model_.graph.nodes) {
      // A computed default is a place where the graph may be cut, and seldom its input.
      if (!IsPlaceholder(node.op) || (node.op == "PlaceholderWithDefault" && !StoredDefault(node)))
        continue;
      const DType dtype = PlaceholderType(node, model_.graph.producer).dtype;
      if (dtype != DType::kUnknown && dtype != DType::kHandle)
        AddFoundInput({Cat(node.name, ":0"), std::string(node.name)});
    }
  }

  void ChooseOutputs() {
    std::set<std::string> names;
    for (const std::string& name : options_.outputs) {
      End end = Named(name, &Signature::outputs);
      if (names.insert(end.name).second) chosen_.outputs.push_back(std::move(end));
    }
    if (!options_.outputs.empty()) return;
    if (signature_ != nullptr) {
      for (const SignatureTensor& output : signature_->outputs)
        chosen_.outputs.push_back(EndAt(output.tensor, output.key));
    } else if (model_.saved_state != nullptr && graph_.Find("saver_filename")) {
      // TensorFlow 2 puts nothing in the main graph but the saver and the signatures.
      Refuse(Code::kAmbiguousChoice, "the SavedModel has no signature, so nothing to convert",
             "load it, and save it again with tf.saved_model.save(model, folder, signatures=...)");
    } else {
      std::vector<int> inputs;
      for (const InputEnd& input : chosen_.inputs) {
        const std::optional<int> node = graph_.Find(input.node);
        if (node && !input.fixed_value && !options_.inputs.empty()) inputs.push_back(*node);
      }
      for (const int node : LikelyOutputs(graph_, inputs)) {
        const NodeDef& def = *graph_[node].def;
        // The further outputs of these serve gradients.
        const bool first_only =
            graph_[node].role != Role::kPlain || def.op.starts_with("FusedBatchNorm");
        chosen_.outputs.push_back(
            {Cat(def.name, ":0"), std::string(def.name), first_only ? 0 : Cut::kAllOutputs});
      }
    }
    if (chosen_.outputs.empty()) {
      Refuse(Code::kAmbiguousChoice, "no tensor of the model looks like an output",
             "name the outputs with --outputs");
    }
  }

  template <typename Ends>
  End& Among(Ends& ends, const std::string& name, std::string_view side) const {
    std::vector<std::string_view> names;
    for (End& end : ends) {
      if (end.name == name || end.name == EndAt(name).name || SameTensor(end, EndAt(name)))
        return end;
      names.push_back(end.name);
    }
    for (End& end : ends) {
      if (end.name + ":0" == name) return end;
    }
    Refuse(Code::kUnknownName,
           Cat("'", name, "' is not an ", side, "; ", SuggestNearest(name, names)));
  }

  const Model& model_;
  const FlowGraph& graph_;
  const ImportOptions& options_;
  const Signature* signature_;
  Interface chosen_;
  std::map<std::pair<std::string, int>, size_t> input_positions_;
  // Nodes that take their default.
  std::set<std::string> defaulted_;
};

}  // namespace

Interface ChooseInterface(const Model& model, const FlowGraph& graph,
                          const ImportOptions& options) {
  return InterfaceChooser(model, graph, options).Choose();
}

void RefuseUnknownName(const Model& model, const Signature* chosen, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Signature& signature : model.signatures) {
    for (const auto* side : {&signature.inputs, &signature.outputs}) {
      for (const SignatureTensor& tensor : *side) names.push_back(tensor.key);
    }
  }
  for (const NodeDef& node : model.graph.nodes) names.push_back(node.name);
  const std::vector<std::string> in_calls = NamesInCalls(model.graph, chosen);
  names.insert(names.end(), in_calls.begin(), in_calls.end());
  Refuse(Code::kUnknownName,
         Cat("the model has no tensor '", name, "'; ",
             SuggestNearest(ParseTensorName(name).node, names)),
         chosen == nullptr
             ? ""
             : Cat("the signature '", chosen->key, "' takes ", KeysOf(chosen->inputs),
                   " and gives ", KeysOf(chosen->outputs), "; 'thaw inspect' shows more"));
}

}  // namespace thaw::tf
