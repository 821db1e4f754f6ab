#include "core/tf_parser/forms/checkpoint.h"

#include "core/base/text.h"
#include "core/tf_parser/forms/paths.h"
#include "core/tf_parser/forms/references.h"

namespace thaw::tf {

Tensors Checkpoint::Restore(std::string_view node) {
  std::vector<SavedKey> keys = KeysOf(node);
  // A table that a call makes is named "call/node", and was saved for the call.
  while (keys.empty() && node.find('/') != std::string_view::npos) {
    node = node.substr(0, node.rfind('/'));
    if (IsCall(node)) keys = KeysOf(node);
  }
  Tensors tensors;
  for (const auto& [key, slice_spec] : keys) {
    tensors.push_back(OpenBundle().Read(key, slice_spec));
  }
  return tensors;
}

bool Checkpoint::IsCall(std::string_view node) {
  if (!calls_) {
    calls_.emplace();
    for (const NodeDef& each : model_.graph.nodes) {
      if (!CalleeOf(each).empty()) calls_->insert(each.name);
    }
  }
  return calls_->contains(node);
}

const Bundle& Checkpoint::OpenBundle() {
  if (!bundle_) bundle_.emplace(model_.source, prefix_);
  return *bundle_;
}

std::vector<SavedKey> Checkpoint::KeysOf(std::string_view node) {
  const bool has_index = bundle_ || FindFile(model_.source, Cat(prefix_, ".index")) != nullptr;
  // The objects go first: Keras 3 writes savers that fill other variables than the signatures read.
  if (has_index) {
    if (!object_keys_) object_keys_ = KeysFromObjects(model_.graph, object_graph_, OpenBundle());
    if (const auto keys = object_keys_->find(node); keys != object_keys_->end())
      return keys->second;
  }
  if (restore_op_.empty()) {
    // TensorFlow then makes a default saver, which goes by the variables' names.
    if (has_index && OpenBundle().Has(node)) return {{std::string(node)}};
    return {};
  }
  if (!saver_keys_) saver_keys_ = KeysFromSaver(model_.graph, restore_op_);
  const auto keys = saver_keys_->find(node);
  return keys == saver_keys_->end() ? std::vector<SavedKey>() : keys->second;
}

}  // namespace thaw::tf
