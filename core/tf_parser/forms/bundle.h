// A checkpoint's tensors: PREFIX.index and the shards PREFIX.data-00000-of-00002 and so on.
#pragma once

#include <string>
#include <string_view>

#include "core/base/model_source.h"
#include "core/ir/tensor.h"
#include "core/tf_parser/forms/bundle_index.h"

namespace thaw::tf {

class Bundle {
 public:
  // Reads the index alone. `source` must outlive this.
  Bundle(const ModelSource& source, std::string prefix);

  bool Has(std::string_view key) const { return index_.contains(key); }

  // The tensor saved as `key`, or the part of it that `slice_spec` gives in RestoreV2's notation.
  // Only the bytes that are needed are touched, and their checksum is verified.
  Tensor Read(std::string_view key, std::string_view slice_spec = {}) const;

 private:
  // `key` finds the entry; `name` is the tensor's, for messages.
  std::string_view Entry(std::string_view key, std::string_view name) const;
  const ModelFile& Shard(int64_t id) const;
  Tensor ReadStored(std::string_view entry, std::string_view name) const;

  const ModelSource& source_;
  std::string prefix_;
  BundleIndex index_;
  int64_t shard_count_ = 0;
};

}  // namespace thaw::tf
