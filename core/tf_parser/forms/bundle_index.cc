#include "core/tf_parser/forms/bundle_index.h"

#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include <memory>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/file_kind.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

// The footer holds the offsets and sizes of two blocks, as varints. Each block is followed by its
// type and checksum.
constexpr size_t kFooterSize = 48;
constexpr int kFooterNumbers = 4;
constexpr size_t kBlockTrailerSize = 5;
// Keys share prefixes and blocks may be compressed, but no real index grows by this much.
constexpr size_t kMaxGrowth = 256;

class MappedTable : public leveldb::RandomAccessFile {
 public:
  explicit MappedTable(std::string_view bytes) : bytes_(bytes) {}

  leveldb::Status Read(uint64_t offset, size_t size, leveldb::Slice* result,
                       char* /*scratch*/) const override {
    // A size below the trailer's has wrapped around.
    if (size < kBlockTrailerSize || offset > bytes_.size() || size > bytes_.size() - offset) {
      return leveldb::Status::Corruption("a block lies outside the file");
    }
    *result = {bytes_.data() + offset, size};
    return leveldb::Status::OK();
  }

 private:
  std::string_view bytes_;
};

[[noreturn]] void RefuseDamaged(const ModelFile& file, std::string_view detail) {
  const bool is_checksum = detail.find("checksum") != std::string_view::npos;
  Refuse(is_checksum ? Code::kBadChecksum : Code::kMalformedModel,
         Cat("'", file.name, "' is truncated or damaged: ", detail),
         "copy or download the model again");
}

// The footer has no checksum, and LevelDB allocates whatever size it reads there.
void CheckFooter(const ModelFile& file) {
  const std::string_view bytes = file.content.bytes();
  if (IsLfsPointer(bytes)) RefuseIfForeign(file);
  if (bytes.size() < kFooterSize || !IsLevelDbTable(bytes)) {
    RefuseDamaged(file, "it does not end as a checkpoint's index does");
  }
  std::string_view footer = bytes.substr(bytes.size() - kFooterSize);
  for (int i = 0; i < kFooterNumbers; ++i) {
    if (TakeVarint(footer) > bytes.size()) RefuseDamaged(file, "a block lies outside the file");
  }
}

}  // namespace

BundleIndex ReadBundleIndex(const ModelFile& file) {
  CheckFooter(file);
  MappedTable mapped(file.content.bytes());
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  const leveldb::Status status =
      leveldb::Table::Open(options, &mapped, file.content.size(), &opened);
  const std::unique_ptr<leveldb::Table> table(opened);
  if (!status.ok()) RefuseDamaged(file, status.ToString());

  leveldb::ReadOptions read_options;
  read_options.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> entry(table->NewIterator(read_options));
  BundleIndex index;
  size_t size = 0;
  for (entry->SeekToFirst(); entry->Valid(); entry->Next()) {
    size += entry->key().size() + entry->value().size() + 1;
    if (size > kMaxGrowth * file.content.size()) RefuseDamaged(file, "its entries overlap");
    index.emplace_hint(index.end(), entry->key().ToString(), entry->value().ToString());
  }
  if (!entry->status().ok()) RefuseDamaged(file, entry->status().ToString());
  return index;
}

}  // namespace thaw::tf
