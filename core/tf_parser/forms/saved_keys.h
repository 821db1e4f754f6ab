// Which of a checkpoint's tensors belong to which variable or table.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/tf_parser/forms/bundle.h"
#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

struct SavedKey {
  std::string key;
  // In RestoreV2's notation; empty for the whole tensor.
  std::string slice_spec;
};

// By the name of the node in the main graph that makes the variable or table.
using SavedKeys = std::unordered_map<std::string_view, std::vector<SavedKey>>;

// What running the saver's `restore_op` would assign. This is how TensorFlow 1 and Serving load.
SavedKeys KeysFromSaver(const GraphDef& graph, std::string_view restore_op);

// For each resource that the main graph passes to a saved function, what the object that the
// function captured has saved. This is how tf.saved_model.load does it.
SavedKeys KeysFromObjects(const GraphDef& graph, std::string_view object_graph,
                          const Bundle& bundle);

}  // namespace thaw::tf
