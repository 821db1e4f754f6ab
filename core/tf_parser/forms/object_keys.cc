// Matching a SavedModel's objects with those of its checkpoint.

#include <algorithm>

#include "core/tf_parser/forms/references.h"
#include "core/tf_parser/forms/saved_keys.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

// SavedObjectGraph and TrackableObjectGraph number what they share alike.
enum GraphField : uint8_t { kObjects = 1, kConcreteFunctions = 2 };
enum ObjectField : uint8_t { kChildren = 1, kAttributes = 2 };
enum ChildField : uint8_t { kId = 1, kLocalName = 2 };
enum AttributeField : uint8_t { kCheckpointKey = 3 };
enum FunctionField : uint8_t { kBoundInputs = 2 };

constexpr std::string_view kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

using Objects = std::vector<std::string_view>;

// For each of the model's objects, the checkpoint's object that the same names lead to from the
// root; empty where there is none.
Objects Match(const Objects& model, const Objects& checkpoint) {
  Objects matches(model.size());
  if (model.empty() || checkpoint.empty()) return matches;
  std::vector<bool> seen(model.size());
  std::vector<size_t> queue = {0};
  seen[0] = true;
  matches[0] = checkpoint[0];
  for (size_t next = 0; next < queue.size(); ++next) {
    std::unordered_map<std::string_view, size_t> saved_children;
    for (std::string_view child : RepeatedBytes(matches[queue[next]], kChildren)) {
      saved_children[BytesField(child, kLocalName)] = IntField(child, kId);
    }
    for (std::string_view child : RepeatedBytes(model[queue[next]], kChildren)) {
      const size_t id = IntField(child, kId);
      const auto saved = saved_children.find(BytesField(child, kLocalName));
      if (id >= model.size() || seen[id]) continue;
      if (saved == saved_children.end() || saved->second >= checkpoint.size()) continue;
      seen[id] = true;
      matches[id] = checkpoint[saved->second];
      queue.push_back(id);
    }
  }
  return matches;
}

// A table has one attribute that stands for both tensors or, in later versions, one for each.
std::vector<SavedKey> KeysOf(std::string_view object, const Bundle& bundle) {
  std::vector<SavedKey> keys;
  for (std::string_view attribute : RepeatedBytes(object, kAttributes)) {
    const std::string key(BytesField(attribute, kCheckpointKey));
    if (bundle.Has(key + "-keys")) return {{key + "-keys"}, {key + "-values"}};
    if (key.ends_with("VARIABLE_VALUE")) return {{key}};
    if (key.ends_with("-keys")) keys.insert(keys.begin(), {key});
    if (key.ends_with("-values")) keys.push_back({key});
  }
  return keys;
}

}  // namespace

SavedKeys KeysFromObjects(const GraphDef& graph, std::string_view object_graph,
                          const Bundle& bundle) {
  if (object_graph.empty() || !bundle.Has(kObjectGraphKey)) return {};
  const Tensor saved = bundle.Read(kObjectGraphKey);
  if (saved.dtype() != DType::kString || saved.size() != 1) return {};
  const std::string checkpoint = saved.Strings()[0];
  const Objects matches =
      Match(RepeatedBytes(object_graph, kObjects), RepeatedBytes(checkpoint, kObjects));
  const std::vector<MapEntry> functions = MapField(object_graph, kConcreteFunctions);

  SavedKeys keys;
  for (const NodeDef& node : graph.nodes) {
    const std::string_view callee = CalleeOf(node);
    if (callee.empty()) continue;
    const auto function =
        std::lower_bound(functions.begin(), functions.end(), MapEntry(callee, {}));
    if (function == functions.end() || function->first != callee) continue;
    // What the function captured is passed after its own arguments.
    const Ints captured = RepeatedInts(function->second, kBoundInputs);
    const size_t count = std::count_if(node.inputs.begin(), node.inputs.end(),
                                       [](std::string_view in) { return !in.starts_with('^'); });
    if (captured.size() > count) continue;
    for (size_t i = 0; i < captured.size(); ++i) {
      if (captured[i] < 0 || captured[i] >= std::ssize(matches)) continue;
      std::vector<SavedKey> own = KeysOf(matches[captured[i]], bundle);
      if (own.empty()) continue;
      keys.emplace(NodeNameOf(node.inputs[count - captured.size() + i]), std::move(own));
    }
  }
  return keys;
}

}  // namespace thaw::tf
