#include "core/tf_parser/resources.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/text.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {

std::optional<std::string_view> Resources::NodeSharing(std::string_view shared_name) {
  if (!nodes_by_shared_name_) {
    nodes_by_shared_name_.emplace();
    for (const NodeDef& node : model_.graph.nodes) {
      const AttrValue* name = FindAttr(node.attrs, "shared_name");
      if (name == nullptr || name->is_list() || name->kind() != AttrValue::Kind::kString) continue;
      nodes_by_shared_name_->emplace(name->String(), node.name);
    }
  }
  const auto found = nodes_by_shared_name_->find(shared_name);
  if (found == nodes_by_shared_name_->end()) return std::nullopt;
  return found->second;
}

bool Updates(std::string_view op) {
  return !op.starts_with("TensorArray") &&
         HasAny(op, {"Assign", "Scatter", "Apply", "CountUpTo", "TableInsert", "TableRemove"});
}

bool MayWrite(std::string_view op, Resources::Kind kind) {
  if (kind != Resources::Kind::kVariable && kind != Resources::Kind::kTable) return Updates(op);
  return !HasAny(op, {"ReadVariable", "ResourceGather", "TableFind", "TableSize", "TableExport",
                      "VariableShape"});
}

Value Resources::Declare(const OpContext& op, Kind kind, const Values& unset) {
  const std::vector<NodeDef>& main_nodes = model_.graph.nodes;
  const bool in_main_graph = !std::less<>()(&op.node(), main_nodes.data()) &&
                             std::less<>()(&op.node(), main_nodes.data() + main_nodes.size());
  const std::string_view shared_name = op.String("shared_name", "");
  const std::optional<std::string_view> twin =
      in_main_graph || shared_name.empty() ? std::nullopt : NodeSharing(shared_name);
  const std::string name = twin ? std::string(*twin) : op.importer().QualifiedName();
  // Keras gives different variables one shared name, so those of the main graph do not go by it.
  const bool is_shared =
      !shared_name.empty() && (kind == Kind::kTable || (!in_main_graph && !twin));
  const auto [entry, is_new] =
      by_key_.try_emplace(is_shared ? Cat("^", shared_name) : name, all_.size());
  if (is_new) {
    const BuildScope scope(module_.main());
    const Node& handle =
        module_.NewNode(op::kHandle, {}, {{"id", entry->second}}, {},
                        Types{{.dtype = DType::kHandle, .shape = Shape::Scalar()}});
    all_.push_back({.kind = kind,
                    .name = name,
                    .node = &op.node(),
                    .handle = handle.output(),
                    .unset = unset});
  }
  return all_[entry->second].handle;
}

const Resources::Resource* Resources::Find(Value value) const {
  const Node* handle = value.producer(op::kHandle);
  return handle == nullptr ? nullptr : &all_[handle->attrs().Int("id")];
}

int Resources::IndexOf(Value handle) const {
  const Resource* resource = Find(handle);
  if (resource == nullptr) {
    Refuse(Code::kUnsupportedForm, "which variable or table it takes is decided at run time");
  }
  return static_cast<int>(resource - all_.data());
}

Values Resources::SavedValues(const Resource& resource) const {
  if (const auto found = initialized_.find(IndexOf(resource.handle)); found != initialized_.end()) {
    return found->second;
  }
  Values values;
  if (model_.saved_state != nullptr && resource.kind != Kind::kTemporary) {
    for (const Tensor& tensor : model_.saved_state->Restore(resource.name)) {
      values.push_back(Constant(module_, tensor));
    }
  }
  return values.empty() ? resource.unset : values;
}

Values Resources::Read(Value handle) {
  const int index = IndexOf(handle);
  if (const auto written = writes_.find(index); written != writes_.end()) return written->second;
  Resource& resource = all_[index];
  if (resource.initial.empty()) {
    const BuildScope scope(module_.main(), handle.node().origin());
    const Values saved = SavedValues(resource);
    if (saved.size() != (resource.kind == Kind::kTable ? 2 : 1)) {
      Refuse(Code::kUnfrozenVariable, Cat("the model holds no value for '", resource.name, "'"));
    }
    resource.initial = state_input_ ? state_input_(resource, saved) : saved;
  }
  resource.initial_was_read = true;
  return resource.initial;
}

void Resources::Write(Value handle, const Values& values) {
  const int index = IndexOf(handle);
  overwritten_.emplace_back(index, std::exchange(writes_[index], values));
}

bool Resources::IsInitialized(Value handle) {
  const int index = IndexOf(handle);
  return writes_.contains(index) || !SavedValues(all_[index]).empty();
}

Value Resources::Dereferenced(Value value) {
  const Resource* resource = Find(value);
  const bool is_reference = resource != nullptr && (resource->kind == Kind::kReference ||
                                                    resource->kind == Kind::kTemporary);
  return is_reference ? Read(value)[0] : value;
}

Value Resources::UnknownContentOf(Value value) const {
  const auto written = Find(value) == nullptr ? writes_.end() : writes_.find(IndexOf(value));
  if (written == writes_.end()) return {};
  const auto unknown = std::ranges::find(written->second, DType::kUnknown, &Value::dtype);
  return unknown == written->second.end() ? Value() : *unknown;
}

void Resources::AppendState(const std::vector<int>& resources, Values& values) {
  for (const int index : resources) {
    const Values state = Read(all_[index].handle);
    values.insert(values.end(), state.begin(), state.end());
  }
}

void Resources::TakeState(const std::vector<int>& resources, Values& values) {
  for (auto index = resources.rbegin(); index != resources.rend(); ++index) {
    const auto first = values.end() - (all_[*index].kind == Kind::kTable ? 2 : 1);
    Write(all_[*index].handle, Values(first, values.end()));
    values.erase(first, values.end());
  }
}

void Resources::UndoWrites(size_t mark) {
  for (; overwritten_.size() > mark; overwritten_.pop_back()) {
    auto& [index, earlier] = overwritten_.back();
    if (earlier.empty()) {
      writes_.erase(index);
    } else {
      writes_[index] = std::move(earlier);
    }
  }
}

void Resources::NoteWrites(size_t mark, std::set<int>& resources) const {
  std::set<int> seen;
  for (const auto& [index, earlier] : std::span(overwritten_).subspan(mark)) {
    if (!seen.insert(index).second) continue;
    // A temporary variable that a body makes is gone after it.
    if (earlier.empty() ? all_[index].kind != Kind::kTemporary : earlier != writes_.at(index))
      resources.insert(index);
  }
}

Values Resources::CarryWrites(absl::FunctionRef<Values(const Round&)> build_node) {
  const std::vector<const Source*> sources = module_.SourcesOf(module_.current_origin(), 1);
  std::set<int>& written = written_by_node_[sources.empty() ? "" : sources[0]->name];
  while (true) {
    const Round round = {overwritten_.size(), {written.begin(), written.end()}, written};
    Values results;
    try {
      results = build_node(round);
    } catch (const Refusal&) {
      UndoWrites(round.mark);
      throw;
    }
    UndoWrites(round.mark);
    if (written.size() > round.carried.size()) continue;
    TakeState(round.carried, results);
    return results;
  }
}

Values Resources::Branch(Value condition, absl::FunctionRef<Values()> build_then,
                         absl::FunctionRef<Values()> build_else) {
  if (UniformValue(condition)) return If(condition, build_then, build_else);
  return CarryWrites([&](const Round& round) {
    const auto build = [&](absl::FunctionRef<Values()> builder) {
      UndoWrites(round.mark);
      Values results = builder();
      for (Value& result : results) result = Dereferenced(result);
      NoteWrites(round.mark, round.written);
      AppendState(round.carried, results);
      return results;
    };
    return If(condition, [&] { return build(build_then); }, [&] { return build(build_else); });
  });
}

Values Resources::Loop(const Values& initial, const std::vector<bool>& invariant,
                       absl::FunctionRef<Value(const Values&)> build_condition,
                       absl::FunctionRef<Values(const Values&)> build_body) {
  const Value start = build_condition(initial);
  if (UniformValue(start) == 0) return initial;
  std::vector<size_t> changing;
  for (size_t i = 0; i < initial.size(); ++i) {
    if (!invariant[i] && initial[i].dtype() != DType::kHandle) changing.push_back(i);
  }
  const auto all_variables = [&](const Values& carried) {
    Values variables = initial;
    for (size_t i = 0; i < changing.size(); ++i) variables[changing[i]] = carried[i];
    return variables;
  };
  const auto carried_values = [&](const Values& variables, const std::vector<int>& resources) {
    Values carried;
    for (const size_t i : changing) carried.push_back(Dereferenced(variables[i]));
    AppendState(resources, carried);
    return carried;
  };

  return all_variables(CarryWrites([&](const Round& round) {
    const auto build_trip = [&](Value /*trip*/, Values parameters) {
      UndoWrites(round.mark);
      TakeState(round.carried, parameters);
      const Values next = build_body(all_variables(parameters));
      if (next.size() != initial.size()) {
        Refuse(Code::kMalformedModel, "the loop's body does not give one result for each variable");
      }
      for (size_t i = 0; i < next.size(); ++i) {
        if (initial[i].dtype() == DType::kHandle && next[i] != initial[i] &&
            next[i].dtype() != DType::kUnknown) {
          Refuse(Code::kUnsupportedForm, "the loop changes which variable or table it works on");
        }
      }
      const Value go_on = build_condition(next);
      NoteWrites(round.mark, round.written);
      return Trip{go_on, carried_values(next, round.carried)};
    };
    return While({}, start, carried_values(initial, round.carried), build_trip);
  }));
}

void Resources::FinishInitializing(StateInput state_input) {
  initialized_ = std::exchange(writes_, {});
  overwritten_.clear();
  for (Resource& resource : all_) {
    resource.initial.clear();
    resource.initial_was_read = false;
  }
  state_input_ = std::move(state_input);
}

std::vector<const Resources::Resource*> Resources::Written() const {
  std::vector<const Resource*> written;
  for (const auto& [index, values] : writes_) {
    const Resource& resource = all_[index];
    if (resource.kind != Kind::kTemporary && values != resource.initial)
      written.push_back(&resource);
  }
  return written;
}

}  // namespace thaw::tf
