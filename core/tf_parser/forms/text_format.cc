#include "core/tf_parser/forms/text_format.h"

#include <google/protobuf/arena.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <limits>
#include <locale>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "saved_model.pb.h"

namespace thaw::tf {
namespace {

namespace pb = google::protobuf;

// As deep as protobuf lets binary messages nest.
constexpr int kMaxNesting = 100;

// Keeps the first error. Without a collector protobuf would log, also of each unknown field.
class FirstError : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (text_.empty()) text_ = Cat("line ", line + 1, ", column ", column + 1, ": ", message);
    if (text_.ends_with('.')) text_.pop_back();
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// The text names the content of an Any by TensorFlow's package, which is not ours.
class AnyFinder : public pb::TextFormat::Finder {
 public:
  const pb::Descriptor* FindAnyType(const pb::Message& /*message*/, const std::string& /*prefix*/,
                                    const std::string& name) const override {
    return name == "tensorflow.AssetFileDef" ? tensorflow::AssetFileDef::descriptor()
                                             : tensorflow::Ignored::descriptor();
  }
};

// `bytes` begins with a byte-order mark, which becomes UTF-8's.
Buffer Utf8FromUtf16(const ModelFile& file) {
  const std::string_view bytes = file.content.bytes();
  const size_t high = bytes.starts_with('\xfe') ? 0 : 1;
  std::u16string units(bytes.size() / 2, 0);
  for (size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<uint8_t>(bytes[2 * i + high]) << 8 |
               static_cast<uint8_t>(bytes[2 * i + 1 - high]);
  }
  using Codec = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  std::u8string text(units.size() * 3, 0);
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  const Codec::result result = std::use_facet<Codec>(std::locale::classic())
                                   .out(state, units.data(), units.data() + units.size(), read,
                                        text.data(), text.data() + text.size(), written);
  if (result != Codec::ok || bytes.size() % 2 != 0) {
    Refuse(Code::kMalformedModel, Cat("'", file.name, "' is not valid UTF-16"), "save it as UTF-8");
  }
  return Buffer(std::string(text.data(), written));
}

const pb::Message& PrototypeFor(FileKind kind) {
  if (kind == FileKind::kTextSavedModel) return tensorflow::SavedModel::default_instance();
  if (kind == FileKind::kTextMetaGraph) return tensorflow::MetaGraphDef::default_instance();
  return tensorflow::GraphDef::default_instance();
}

}  // namespace

Buffer BinaryFromText(const ModelFile& file, FileKind kind) {
  const bool is_utf16 =
      file.content.bytes().starts_with("\xff\xfe") || file.content.bytes().starts_with("\xfe\xff");
  const Buffer utf8 = is_utf16 ? Utf8FromUtf16(file) : file.content;
  std::string_view text = utf8.bytes();
  if (constexpr std::string_view kMark = "\xef\xbb\xbf"; text.starts_with(kMark)) {
    text.remove_prefix(kMark.size());
  }
  if (text.size() > std::numeric_limits<int>::max()) {
    Refuse(Code::kLimitExceeded, Cat("'", file.name, "' is more than 2 GiB of text"),
           "save the model in the binary format");
  }

  FirstError error;
  const AnyFinder finder;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetFinder(&finder);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxNesting);
  pb::Arena arena;
  pb::Message* message = PrototypeFor(kind).New(&arena);
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  if (!parser.Parse(&input, message) || !error.text().empty()) {
    Refuse(Code::kMalformedModel,
           Cat("'", file.name, "' is truncated or not in protobuf's text format: ", error.text()),
           "correct the text there, or save the model again");
  }
  return Buffer(message->SerializeAsString());
}

}  // namespace thaw::tf
