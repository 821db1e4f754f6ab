#include "core/tf_parser/forms/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <clocale>
#include <map>
#include <memory>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/file_kind.h"
#include "core/tf_parser/forms/paths.h"
#include "core/tf_parser/forms/scratch.h"

namespace thaw::tf {
namespace {

// By name. Of a name that an archive repeats, the last counts.
using Files = std::map<std::string, Buffer>;

[[noreturn]] void RefuseDamaged(const ModelFile& file, std::string_view detail) {
  Refuse(Code::kMalformedModel,
         Cat("the archive '", file.name, "' is truncated or damaged: ", detail),
         "copy or download it again");
}

// While it lives this thread's locale is UTF-8, since libarchive gives names in the locale's
// encoding and drops those that do not fit.
class Utf8Locale {
 public:
  Utf8Locale() : own_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), outer_(uselocale(own_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(outer_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_;
  locale_t outer_;
};

// The regular files of a zip or tar file, one after another.
class Entries {
 public:
  Entries(const ModelFile& file, int (*support_format)(archive*), const Limits& limits)
      : file_(file), max_files_(limits.max_files), reader_(archive_read_new(), archive_read_free) {
    support_format(reader_.get());
    Check(archive_read_open_memory(reader_.get(), file.content.data(), file.content.size()));
  }

  bool Next() {
    while (true) {
      const int status = archive_read_next_header(reader_.get(), &entry_);
      if (status == ARCHIVE_EOF) return false;
      // Warnings are about metadata, such as the encoding of an owner's name.
      if (status != ARCHIVE_WARN) Check(status);
      if (++count_ > max_files_) {
        Refuse(Code::kLimitExceeded, Cat("the archive has more than ", max_files_, " entries"),
               "pack the model's own files only");
      }
      name_ = CheckedName();
      if (archive_entry_filetype(entry_) == AE_IFREG) return true;
    }
  }

  const std::string& name() const { return name_; }
  int64_t declared_size() const { return archive_entry_size(entry_); }

  // The next piece of the file's content, valid until the next call; empty at its end.
  std::string_view Read() {
    const void* data = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    while (size == 0) {
      const int status = archive_read_data_block(reader_.get(), &data, &size, &offset);
      if (status == ARCHIVE_EOF) return {};
      Check(status);
    }
    return {static_cast<const char*>(data), size};
  }

 private:
  void Check(int status) const {
    if (status == ARCHIVE_OK) return;
    const char* detail = archive_error_string(reader_.get());
    RefuseDamaged(file_, detail != nullptr ? detail : "an entry cannot be read");
  }

  std::string CheckedName() const {
    constexpr std::string_view kRepack = "pack the model's folder again, with plain files only";
    const char* path = archive_entry_pathname(entry_);
    if (path == nullptr) {
      Refuse(Code::kMalformedModel, "the name of an entry in the archive cannot be decoded",
             "unpack it, and give the model in it");
    }
    const std::optional<std::string> name = NormalizedPath(path);
    if (!name) {
      Refuse(Code::kUnsafePath, Cat("the archive's entry '", path, "' leaves its folder"), kRepack);
    }
    const auto type = archive_entry_filetype(entry_);
    if (type == AE_IFLNK || archive_entry_hardlink(entry_) != nullptr) {
      Refuse(Code::kUnsafePath, Cat("the archive's entry '", path, "' is a link"), kRepack);
    }
    if ((type != AE_IFREG && type != AE_IFDIR) || archive_entry_sparse_count(entry_) > 0) {
      Refuse(Code::kUnsafePath, Cat("the archive's entry '", path, "' is a special or sparse file"),
             kRepack);
    }
    if (archive_entry_is_encrypted(entry_) != 0) {
      Refuse(Code::kUnreadableFile, Cat("the archive's entry '", path, "' is encrypted"),
             "unpack it with its password, and give the model in it");
    }
    return *name;
  }

  const ModelFile& file_;
  int64_t max_files_;
  Utf8Locale locale_;
  std::unique_ptr<archive, int (*)(archive*)> reader_;
  archive_entry* entry_ = nullptr;
  std::string name_;
  int64_t count_ = 0;
};

Files UnpackZip(const ModelFile& file, const OpenOptions& options) {
  Scratch scratch(options);
  std::map<std::string, std::pair<int64_t, int64_t>> ranges;
  for (Entries entries(file, archive_read_support_format_zip_seekable, options.limits);
       entries.Next();) {
    scratch.CheckRoom(entries.declared_size());
    const int64_t start = scratch.size();
    for (auto piece = entries.Read(); !piece.empty(); piece = entries.Read()) scratch.Append(piece);
    ranges[entries.name()] = {start, scratch.size() - start};
  }
  const Buffer all = scratch.Map();
  Files files;
  for (const auto& [name, range] : ranges) {
    files[name] = all.Part(all.bytes().substr(range.first, range.second));
  }
  return files;
}

// A tar file stores each entry in one piece, so nothing is copied.
Files UnpackTar(const ModelFile& file, const Limits& limits) {
  const std::string_view all = file.content.bytes();
  Files files;
  for (Entries entries(file, archive_read_support_format_tar, limits); entries.Next();) {
    const std::string_view content = entries.Read();
    const bool in_place = content.empty() || (content.data() >= all.data() &&
                                              content.data() < all.data() + all.size());
    if (!in_place || std::ssize(content) != entries.declared_size()) {
      RefuseDamaged(file, Cat("'", entries.name(), "' is incomplete"));
    }
    files[entries.name()] = file.content.Part(content);
  }
  return files;
}

// By ISA-L, because libarchive's gzip filter does not verify the checksum.
Buffer Gunzip(const ModelFile& file, const OpenOptions& options) {
  constexpr size_t kChunk = size_t{1} << 20;
  Scratch scratch(options);
  std::string out(kChunk, '\0');
  const auto state = std::make_unique<inflate_state>();
  // A gzip file may have several members.
  for (std::string_view rest = file.content.bytes(); IsGzip(rest);) {
    isal_inflate_init(state.get());
    state->crc_flag = ISAL_GZIP;
    while (state->block_state != ISAL_BLOCK_FINISH) {
      const size_t offered = std::min(rest.size(), kChunk);
      state->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(rest.data()));
      state->avail_in = offered;
      state->next_out = reinterpret_cast<uint8_t*>(out.data());
      state->avail_out = kChunk;
      const int status = isal_inflate(state.get());
      if (status == ISAL_INCORRECT_CHECKSUM) {
        Refuse(Code::kBadChecksum, Cat("the archive '", file.name, "' does not match its checksum"),
               "copy or download it again");
      }
      if (status != ISAL_DECOMP_OK) RefuseDamaged(file, "it does not decompress");
      const size_t produced = kChunk - state->avail_out;
      if (produced == 0 && state->avail_in == offered && state->block_state != ISAL_BLOCK_FINISH) {
        RefuseDamaged(file, "it ends early");
      }
      rest.remove_prefix(offered - state->avail_in);
      scratch.Append({out.data(), produced});
    }
  }
  return scratch.Map();
}

Files UnpackGzip(const ModelFile& file, const OpenOptions& options) {
  ModelFile inner = {file.name, Gunzip(file, options)};
  if (IsTar(inner.content.bytes())) return UnpackTar(inner, options.limits);
  if (inner.name.ends_with(".gz")) inner.name.resize(inner.name.rfind('.'));
  return {{inner.name, inner.content}};
}

}  // namespace

ModelSource Unpack(const ModelFile& archive, const OpenOptions& options) {
  const std::string_view content = archive.content.bytes();
  const Files files = IsGzip(content)  ? UnpackGzip(archive, options)
                      : IsZip(content) ? UnpackZip(archive, options)
                                       : UnpackTar(archive, options.limits);
  if (files.empty())
    Refuse(Code::kMalformedModel, Cat("the archive '", archive.name, "' is empty"));
  ModelSource source;
  for (const auto& [name, bytes] : files) source.files.push_back({name, bytes});
  return source;
}

}  // namespace thaw::tf
