#include "core/tf_parser/forms/bundle.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/file_kind.h"
#include "core/tf_parser/forms/paths.h"
#include "core/tf_parser/forms/slices.h"
#include "core/tf_parser/forms/tensor_proto.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

enum HeaderField : uint8_t { kShardCount = 1, kEndianness = 2 };
enum EntryField : uint8_t {
  kDtype = 1,
  kShape = 2,
  kShardId = 3,
  kOffset = 4,
  kSize = 5,
  kCrc = 6,
  kSlices = 7,
};

constexpr std::string_view kCopyAgain = "copy or download the model again, with all of its files";

class Crc32c {
 public:
  void Add(std::string_view bytes) {
    // ISA-L takes the size as an int.
    constexpr size_t kChunk = size_t{1} << 30;
    while (!bytes.empty()) {
      const size_t size = std::min(bytes.size(), kChunk);
      state_ = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                           static_cast<int>(size), state_);
      bytes.remove_prefix(size);
    }
  }

  // As LevelDB and TensorFlow store a checksum.
  uint32_t Masked() const { return std::rotr(~state_, 15) + 0xa282ead8U; }

 private:
  uint32_t state_ = ~uint32_t{0};
};

uint32_t StoredCrc(std::string_view entry) {
  uint32_t crc = 0;
  for (Fields fields(entry); fields.Next();) {
    if (fields.IsFixed32(kCrc)) crc = static_cast<uint32_t>(fields.integer());
  }
  return crc;
}

// Strings are stored as varint lengths, a checksum of those, and the bytes. The lengths enter the
// checksum as 32-bit numbers. Gives nothing if the sizes do not add up.
std::optional<Tensor> ReadStrings(const Ints& dims, std::string_view bytes, Crc32c& crc) {
  std::vector<uint32_t> lengths;
  for (int64_t left = Product(dims); left > 0; --left) {
    lengths.push_back(static_cast<uint32_t>(TakeVarint(bytes)));
  }
  crc.Add({reinterpret_cast<const char*>(lengths.data()), lengths.size() * sizeof(uint32_t)});
  crc.Add(bytes);
  if (bytes.size() < sizeof(uint32_t)) return std::nullopt;
  bytes.remove_prefix(sizeof(uint32_t));
  std::vector<std::string> values;
  for (uint32_t length : lengths) {
    if (length > bytes.size()) return std::nullopt;
    values.emplace_back(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
  return Tensor::FromStrings(dims, std::move(values));
}

std::string FiveDigits(int64_t number) { return absl::StrCat(absl::Dec(number, absl::kZeroPad5)); }

}  // namespace

Bundle::Bundle(const ModelSource& source, std::string prefix)
    : source_(source), prefix_(std::move(prefix)) {
  const ModelFile* index = FindFile(source, Cat(prefix_, ".index"));
  if (index == nullptr) {
    Refuse(Code::kUnreadableFile,
           Cat("'", prefix_, ".index' is missing, so the model's variables have no values"),
           "give the model with its .index and .data files; a checkpoint in the single-file format "
           "of TensorFlow 0.11 must first be restored and saved again");
  }
  index_ = ReadBundleIndex(*index);
  const std::string_view header = Entry("", "header");
  shard_count_ = IntField(header, kShardCount);
  if (IntField(header, kEndianness) != 0) {
    Refuse(Code::kUnsupportedForm, "the variables were saved on a big-endian machine",
           "load the model and save it again on a little-endian one");
  }
}

Tensor Bundle::Read(std::string_view key, std::string_view slice_spec) const {
  const std::string_view entry = Entry(key, key);
  const Ints dims = ReadStaticShape(BytesField(entry, kShape));
  const Box whole = Resolved(Box(dims.size()), dims);
  const Box wanted = slice_spec.empty() ? whole : Resolved(ParseBox(slice_spec, dims), dims);
  const std::vector<std::string_view> slices = RepeatedBytes(entry, kSlices);
  if (slices.empty()) return Cropped({whole, ReadStored(entry, key)}, wanted).values;

  const DType dtype = StoredType({static_cast<int>(IntField(entry, kDtype))});
  if (Product(LengthsOf(wanted)) == 0) return Tensor::Zeros(dtype, LengthsOf(wanted));
  std::vector<Piece> pieces;
  for (std::string_view slice : slices) {
    const Box stored = ReadBox(slice);
    const Box box = Resolved(stored, dims);
    const std::optional<Box> common = Intersection(box, wanted);
    if (!common) continue;
    const Tensor values = ReadStored(Entry(SliceKey(key, stored), key), key);
    if (values.dims() != LengthsOf(box) || values.dtype() != dtype) {
      Refuse(Code::kMalformedModel, Cat("a part of '", key, "' does not fit the whole"));
    }
    pieces.push_back(Cropped({box, values}, *common));
  }
  return Assemble(pieces, wanted);
}

std::string_view Bundle::Entry(std::string_view key, std::string_view name) const {
  const auto entry = index_.find(key);
  if (entry == index_.end()) {
    Refuse(Code::kUnfrozenVariable, Cat("'", prefix_, ".index' has no entry for '", name, "'"),
           "use the checkpoint that was saved with this graph");
  }
  return entry->second;
}

const ModelFile& Bundle::Shard(int64_t id) const {
  const std::string name = Cat(prefix_, ".data-", FiveDigits(id), "-of-", FiveDigits(shard_count_));
  const ModelFile* shard = FindFile(source_, name);
  if (shard == nullptr) {
    Refuse(Code::kUnreadableFile, Cat("the shard '", name, "' is missing"), kCopyAgain);
  }
  if (IsLfsPointer(shard->content.bytes())) RefuseIfForeign(*shard);
  return *shard;
}

Tensor Bundle::ReadStored(std::string_view entry, std::string_view name) const {
  const DType dtype = StoredType({static_cast<int>(IntField(entry, kDtype))});
  const Ints dims = ReadStaticShape(BytesField(entry, kShape));
  const ModelFile& shard = Shard(IntField(entry, kShardId));
  const uint64_t offset = IntField(entry, kOffset);
  const uint64_t size = IntField(entry, kSize);
  if (offset > shard.content.size() || size > shard.content.size() - offset) {
    Refuse(Code::kMalformedModel,
           Cat("the shard '", shard.name, "' is truncated: it ends before '", name, "' does"),
           kCopyAgain);
  }
  const std::string_view bytes = shard.content.bytes().substr(offset, size);
  Crc32c crc;
  std::optional<Tensor> tensor;
  if (dtype == DType::kString) {
    tensor = ReadStrings(dims, bytes, crc);
  } else {
    tensor = Tensor::View(dtype, dims, shard.content.Part(bytes));
    crc.Add(bytes);
  }
  if (!tensor || crc.Masked() != StoredCrc(entry)) {
    Refuse(Code::kBadChecksum,
           Cat("'", name, "' in the shard '", shard.name, "' does not match its checksum"),
           kCopyAgain);
  }
  return *tensor;
}

}  // namespace thaw::tf
