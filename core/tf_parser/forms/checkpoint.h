// The values that a checkpoint holds for a graph.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "core/tf_parser/forms/bundle.h"
#include "core/tf_parser/forms/saved_keys.h"
#include "core/tf_parser/model.h"

namespace thaw::tf {

// Opens nothing until a value is asked for, so a graph that needs none needs no checkpoint.
class Checkpoint : public SavedState {
 public:
  // `model` must outlive this. `restore_op` and `object_graph` are empty where the model has none.
  Checkpoint(const Model& model, std::string prefix, std::string_view restore_op,
             std::string_view object_graph)
      : model_(model),
        prefix_(std::move(prefix)),
        restore_op_(restore_op),
        object_graph_(object_graph) {}

  Tensors Restore(std::string_view node) override;

 private:
  bool IsCall(std::string_view node);
  const Bundle& OpenBundle();
  std::vector<SavedKey> KeysOf(std::string_view node);

  const Model& model_;
  std::string prefix_;
  std::string_view restore_op_;
  std::string_view object_graph_;
  std::optional<std::unordered_set<std::string_view>> calls_;
  std::optional<Bundle> bundle_;
  std::optional<SavedKeys> object_keys_;
  std::optional<SavedKeys> saver_keys_;
};

}  // namespace thaw::tf
