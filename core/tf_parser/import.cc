#include "core/tf_parser/import.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/ir/opaque.h"
#include "core/ir/ops.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/interface.h"
#include "core/tf_parser/literal.h"

namespace thaw::tf {
namespace {

// Such as [0,3,1,2].
Ints ToChannelsFirst(const End& end, const Shape& shape) {
  if (shape.rank() < 3) {
    Refuse(Code::kInvalidOption,
           Cat("'", end.name, "' has the shape ", shape, ", which is not an image's"));
  }
  Ints perm = Iota(0, shape.rank() - 1);
  perm.insert(perm.begin() + 1, shape.rank() - 1);
  return perm;
}

// Only what is known without the module that the type came from.
Type Plain(const Type& type) {
  return {.dtype = type.dtype,
          .shape = type.shape.has_rank() ? Shape::Of(type.shape.sizes()) : Shape(),
          .list = type.list};
}

// That of the saved value, but open where the variable's node lets its size change.
Type StateType(const NodeDef& variable, const Type& saved) {
  Type type = Plain(saved);
  const AttrValue* attr = FindAttr(variable.attrs, "shape");
  const Shape declared = attr == nullptr ? Shape() : attr->ShapeValue();
  const bool has_same_rank = declared.has_rank() && declared.rank() == type.shape.rank();
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (!has_same_rank || !declared[axis].is_static()) type.shape[axis] = Dim();
  }
  return type;
}

// Often only training writes a variable, under a flag.
std::string RemedyForState(const Interface& interface) {
  const std::string_view usual = UsualRemedy(Code::kCarriedState);
  for (const InputEnd& input : interface.inputs) {
    const Shape& shape = input.type.shape;
    if (input.type.dtype != DType::kBool || input.fixed_value) continue;
    if (shape.has_rank() && shape.rank() > 0) continue;
    return Cat("if only training writes it, --set-input '", input.name, "=false'; else ", usual);
  }
  return std::string(usual);
}

void CheckEnd(std::string_view name, const Type& type) {
  if (type.list || type.dtype == DType::kHandle) {
    Refuse(Code::kInvalidOption, Cat("'", name, "' is a list, variable or table, not a tensor"),
           "choose the tensor that is read from it");
  }
}

// The nodes that fill tables, which TensorFlow's loader or the model's own program runs first.
std::vector<Cut> Initializers(const Model& model, const FlowGraph& graph) {
  std::vector<Cut> nodes;
  for (const std::string& name : model.init_nodes) {
    nodes.push_back({std::string(ParseTensorName(name).node), Edge::kControl});
  }
  if (!nodes.empty()) return nodes;
  for (const NodeDef& node : model.graph.nodes) {
    if (!node.op.starts_with("InitializeTable") && !node.op.starts_with("LookupTableImport"))
      continue;
    const std::optional<Edge> keys =
        node.inputs.size() < 2 ? std::nullopt : graph.FindInput(node.inputs[1]);
    if (keys && !graph[keys->node].def->op.starts_with("Restore"))
      nodes.push_back({std::string(node.name), Edge::kControl});
  }
  return nodes;
}

// One translation of the model. What it learns, of inputs' types and ranks and of which variables
// carry state, may call for another.
class Attempt {
 public:
  Attempt(const Model& model, const ImportOptions& options, FlowGraph& graph, Interface& interface,
          std::set<std::string>& stateful)
      : model_(model),
        options_(options),
        graph_(graph),
        interface_(interface),
        stateful_(stateful),
        module_(std::make_unique<Module>(FoldConstants, options.limits)),
        importer_(model, options, graph, *module_) {}

  // Finds the types of the inputs that cut the graph, by translating what lies before them.
  void ProbeInputs() {
    Initialize();
    std::vector<Cut> feeds = MakeFeeds();
    std::vector<Cut> no_fetches;
    importer_.Run(feeds, no_fetches);
    for (size_t i = 0; i < feeds.size(); ++i) {
      InputEnd& input = interface_.inputs[i];
      if (input.type.dtype != DType::kUnknown) continue;
      if (!feeds[i].found) RefuseUnknownName(model_, interface_.signature, input.name);
      input.type = Plain(feeds[i].probed);
      if (input.type.dtype == DType::kUnknown) {
        Refuse(Code::kInvalidOption, Cat("the graph does not tell the type of '", input.name, "'"),
               "check the number after the colon, or cut the graph at a later tensor");
      }
    }
  }

  // None if it must be done again.
  std::optional<Imported> Import() && {
    Initialize();
    std::vector<Cut> feeds = MakeFeeds();
    std::vector<Cut> fetches;
    for (const End& output : interface_.outputs) fetches.push_back({output.node, output.output});
    for (const std::string& mark : options_.marks) {
      const TensorName tensor = ParseTensorName(mark);
      fetches.push_back({std::string(tensor.node), tensor.output});
    }
    importer_.Run(feeds, fetches, options_.handover);
    const bool learnt_ranks = LearnRanks(feeds);
    if (LearnState() || learnt_ranks) return std::nullopt;

    for (size_t i = 0; i < interface_.outputs.size(); ++i) {
      const End& end = interface_.outputs[i];
      if (!fetches[i].found) RefuseUnknownName(model_, interface_.signature, end.name);
      for (size_t k = 0; k < fetches[i].values.size(); ++k) {
        Value value = fetches[i].values[k];
        if (end.as_nchw && value.dtype() != DType::kUnknown) {
          value = Transpose(
              value, ToChannelsFirst(end, value.has_rank() ? value.shape() : Shape::OfRank(4)));
        }
        AddOutput(k == 0 ? end.name : Cat(end.node, ":", k), value);
      }
    }
    for (const auto& [name, handle] : exposed_)
      AddOutput(name + ":out", importer_.resources().Read(handle)[0]);
    module_->main().SetResults(results_);
    module_->diagnostics = interface_.warnings;
    Imported imported = {std::move(module_), std::move(droppable_)};
    for (const Cut& mark : std::span(fetches).subspan(interface_.outputs.size())) {
      const std::string name = Cat(mark.node, ":", mark.output);
      if (!mark.found) RefuseUnknownName(model_, interface_.signature, name);
      CheckEnd(name, mark.values[0].type());
      imported.marks.emplace_back(name, mark.values[0]);
    }
    return imported;
  }

 private:
  void Initialize() {
    std::vector<Cut> initializers = Initializers(model_, graph_);
    std::vector<Cut> assets;
    for (const Asset& asset : model_.assets) {
      const TensorName tensor = ParseTensorName(asset.tensor);
      assets.push_back({std::string(tensor.node),
                        tensor.output,
                        {Constant(*module_, Tensor::FromStrings({}, {asset.file_name}))}});
    }
    if (!initializers.empty()) importer_.Run(assets, initializers);
    importer_.resources().FinishInitializing(
        [this](const Resources::Resource& resource, const Values& saved) {
          return StartingState(resource, saved);
        });
  }

  Values StartingState(const Resources::Resource& resource, const Values& saved) {
    const bool is_stateful = stateful_.contains(resource.name);
    const bool is_table = resource.kind == Resources::Kind::kTable;
    if (is_stateful && options_.state == ImportOptions::State::kExpose && !is_table &&
        saved[0].constant() != nullptr) {
      exposed_.emplace_back(resource.name, resource.handle);
      module_->input_defaults.emplace_back(resource.name + ":in", *saved[0].constant());
      return {AddParameter(resource.name + ":in", StateType(*resource.node, saved[0].type()))};
    }
    const auto is_computed = [](Value value) {
      return value.constant() == nullptr && value.dtype() != DType::kUnknown;
    };
    Diagnostic cause = {.code = Code::kCarriedState,
                        .message = "its value carries from one run to the next",
                        .remedy = is_stateful ? RemedyForState(interface_) : ""};
    if (is_table) cause.remedy = "--reset-state starts every run from the saved table";
    if (!is_stateful) {
      if (std::none_of(saved.begin(), saved.end(), is_computed)) return saved;
      cause = {.code = Code::kUnfrozenVariable,
               .message = "its first value is computed as the model loads"};
    }
    Types types;
    for (const Value value : saved) types.push_back(Plain(value.type()));
    return MakeOpaque(*module_, cause, saved, types).outputs();
  }

  // The first open leading dimension is "batch". Others are named after their input, since nothing
  // says that they are equal.
  Value AddParameter(const std::string& name, Type type) {
    for (int axis = 0; type.shape.has_rank() && axis < type.shape.rank(); ++axis) {
      if (type.shape[axis].is_static()) continue;
      const bool is_batch = axis == 0 && !std::exchange(has_batch_, true);
      type.shape[axis] = module_->NewSymbol(is_batch ? "batch" : Cat(name, "_dim", axis));
    }
    module_->input_names.push_back(name);
    return module_->main().AddParameter(std::move(type));
  }

  Value MakeInput(const InputEnd& input) {
    const BuildScope scope(module_->main(), module_->NewOrigin({input.node, "Placeholder"}));
    Type type = input.type;
    CheckEnd(input.name, type);
    if (input.given_shape) type.shape = *input.given_shape;
    if (input.fixed_value) return Constant(*module_, ParseLiteral(*input.fixed_value, type));
    if (input.droppable) droppable_.push_back(input.name);
    Ints perm;
    if (input.as_nchw) {
      if (!type.shape.has_rank()) type.shape = Shape::OfRank(4);
      perm = ToChannelsFirst(input, type.shape);
      type.shape = Permuted(type.shape.dims(), perm);
    }
    if (input.default_value && !input.as_nchw && !IsComplex(type.dtype)) {
      module_->input_defaults.emplace_back(input.name, *input.default_value);
    }
    const Value parameter = AddParameter(input.name, type);
    return input.as_nchw ? Transpose(parameter, Inverse(perm)) : parameter;
  }

  // An input of unknown type gets no value, which makes it a probe.
  std::vector<Cut> MakeFeeds() {
    std::vector<Cut> feeds;
    for (const InputEnd& input : interface_.inputs) {
      feeds.push_back({input.node, input.output});
      if (input.type.dtype != DType::kUnknown) feeds.back().values = {MakeInput(input)};
    }
    // Only state comes later, and its sizes are no batch.
    has_batch_ = true;
    return feeds;
  }

  bool LearnRanks(const std::vector<Cut>& feeds) {
    std::map<uint64_t, int> ranks;
    for (const auto& [parameter, rank] : importer_.learnt_ranks())
      ranks.emplace(parameter.id(), rank);
    bool learnt = false;
    for (size_t i = 0; i < feeds.size(); ++i) {
      const auto rank = ranks.find(feeds[i].values[0].id());
      if (rank == ranks.end()) continue;
      interface_.inputs[i].type.shape = Shape::OfRank(rank->second);
      learnt = true;
    }
    return learnt;
  }

  bool LearnState() {
    if (options_.state == ImportOptions::State::kReset) return false;
    const size_t known = stateful_.size();
    for (const Resources::Resource* resource : importer_.resources().Written()) {
      if (resource->initial_was_read) stateful_.insert(resource->name);
    }
    return stateful_.size() > known;
  }

  void AddOutput(std::string name, Value value) {
    CheckEnd(name, value.type());
    module_->output_names.push_back(std::move(name));
    results_.push_back(value);
  }

  const Model& model_;
  const ImportOptions& options_;
  FlowGraph& graph_;
  Interface& interface_;
  // The variables and tables that a run both reads and writes.
  std::set<std::string>& stateful_;
  std::unique_ptr<Module> module_;
  Importer importer_;
  Values results_;
  std::vector<std::string> droppable_;
  std::vector<std::pair<std::string, Value>> exposed_;
  bool has_batch_ = false;
};

}  // namespace

Imported Import(const Model& model, const ImportOptions& options) {
  if (std::ssize(model.graph.nodes) > options.limits.max_nodes) {
    Refuse(Code::kLimitExceeded,
           Cat("the model has more than ", options.limits.max_nodes, " nodes"));
  }
  FlowGraph graph(model.graph.nodes, nullptr, options.translators);
  Interface interface = ChooseInterface(model, graph, options);
  std::set<std::string> stateful;
  const auto lacks_type = [](const InputEnd& input) { return input.type.dtype == DType::kUnknown; };
  if (std::any_of(interface.inputs.begin(), interface.inputs.end(), lacks_type)) {
    Attempt(model, options, graph, interface, stateful).ProbeInputs();
  }
  // Each further attempt knows more, and a real model needs two or three.
  for (int attempts = 0; attempts < options.limits.max_nesting; ++attempts) {
    if (std::optional<Imported> imported =
            Attempt(model, options, graph, interface, stateful).Import()) {
      return *std::move(imported);
    }
  }
  Refuse(Code::kLimitExceeded, "the model's variables depend on each other too deeply");
}

}  // namespace thaw::tf
