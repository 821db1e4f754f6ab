#include "core/targets/file_image.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

namespace thaw {
namespace {

// What is gathered for one write. It stays in the cache between being computed and being written.
constexpr int64_t kBatchBytes = 256 << 10;
// Bytes that lie ready are written from where they are, if there are at least this many; and at
// most so many at a time.
constexpr int64_t kMinDirectBytes = 64 << 10;
constexpr int64_t kMaxDirectBytes = 4 << 20;
// A thread pays for itself only with this much to write. Past a few, the file is the limit.
constexpr int64_t kBytesPerThread = 2 << 20;
constexpr int64_t kMaxThreads = 8;

// Bytes that lie ready, or else `size` bytes of a tensor from element `first` on.
struct Run {
  int64_t size;
  const char* bytes = nullptr;
  const Tensor* tensor = nullptr;
  int64_t first = 0;
};

// Runs that follow each other in a file, and are written at once.
struct Batch {
  int file;
  int64_t offset;
  int64_t size = 0;
  std::vector<Run> runs;
};

class Schedule {
 public:
  void AddFile(int file, const FileImage& image) {
    file_ = file;
    offset_ = 0;
    open_ = false;
    for (const FileImage::Piece& piece : image.pieces()) {
      AddBytes(piece.bytes);
      if (piece.tensor) AddTensor(*piece.tensor);
    }
  }

  const std::vector<Batch>& batches() const { return batches_; }

 private:
  void AddTensor(const Tensor& tensor) {
    if (tensor.size() == 0) return;
    if (const std::optional<Buffer> stored = tensor.stored_bytes()) {
      AddBytes(kept_.emplace_back(*stored).bytes());
      return;
    }
    const int64_t block = tensor.block_size();
    for (int64_t first = 0; first < tensor.size(); first += block) {
      const int64_t count = std::min(block, tensor.size() - first);
      Add({.size = count * SizeOf(tensor.dtype()), .tensor = &tensor, .first = first});
    }
  }

  void AddBytes(std::string_view bytes) {
    while (!bytes.empty()) {
      const int64_t size = std::min(static_cast<int64_t>(bytes.size()), kMaxDirectBytes);
      const bool alone = size >= kMinDirectBytes;
      if (alone) open_ = false;
      Add({.size = size, .bytes = bytes.data()});
      if (alone) open_ = false;
      bytes.remove_prefix(size);
    }
  }

  void Add(const Run& run) {
    if (!open_) batches_.push_back({.file = file_, .offset = offset_});
    Batch& batch = batches_.back();
    batch.runs.push_back(run);
    batch.size += run.size;
    offset_ += run.size;
    open_ = batch.size < kBatchBytes;
  }

  std::vector<Batch> batches_;
  std::vector<Buffer> kept_;
  int file_ = 0;
  int64_t offset_ = 0;
  bool open_ = false;  // Whether the last batch takes more.
};

// The bytes of a batch, gathered in `buffer` unless they lie ready in one place.
std::string_view Gather(const Batch& batch, std::vector<char>& buffer) {
  const size_t size = batch.size;
  if (batch.runs.size() == 1 && batch.runs[0].tensor == nullptr) return {batch.runs[0].bytes, size};
  if (buffer.size() < size) buffer.resize(size);
  char* out = buffer.data();
  for (const Run& run : batch.runs) {
    if (run.tensor != nullptr) {
      run.tensor->Read(run.first, run.size / SizeOf(run.tensor->dtype()), out);
    } else {
      std::memcpy(out, run.bytes, run.size);
    }
    out += run.size;
  }
  return {buffer.data(), size};
}

}  // namespace

void FileImage::Append(std::string bytes, std::optional<Tensor> tensor) {
  size_ += static_cast<int64_t>(bytes.size()) + (tensor ? tensor->byte_size() : 0);
  pieces_.push_back({std::move(bytes), std::move(tensor)});
}

void FileImage::Append(FileImage other) {
  for (Piece& piece : other.pieces_) Append(std::move(piece.bytes), std::move(piece.tensor));
}

absl::Status WriteFiles(std::span<const NamedFile> files, ModelSink& sink, int threads,
                        const std::function<void(double)>& progress) {
  Schedule schedule;
  int64_t total = 0;
  for (const NamedFile& file : files) {
    const absl::StatusOr<int> number = sink.Create(file.name, file.image.size());
    if (!number.ok()) return number.status();
    schedule.AddFile(*number, file.image);
    total += file.image.size();
  }

  const std::vector<Batch>& batches = schedule.batches();
  std::atomic<size_t> next = 0;
  std::mutex mutex;  // For the three below, and `progress`.
  absl::Status status;
  std::exception_ptr exception;
  int64_t written = 0;
  const auto work = [&] {
    std::vector<char> buffer;
    try {
      for (size_t i = next++; i < batches.size(); i = next++) {
        const Batch& batch = batches[i];
        const absl::Status result = sink.Write(batch.file, batch.offset, Gather(batch, buffer));
        const std::lock_guard lock(mutex);
        status.Update(result);
        if (!status.ok()) return;
        written += batch.size;
        if (progress) progress(static_cast<double>(written) / static_cast<double>(total));
      }
    } catch (...) {
      next = batches.size();
      const std::lock_guard lock(mutex);
      exception = std::current_exception();
    }
  };
  {
    const int64_t count = std::min({int64_t{threads}, total / kBytesPerThread, kMaxThreads});
    std::vector<std::jthread> others;
    for (int64_t i = 1; i < count; ++i) others.emplace_back(work);
    work();
  }
  if (exception) std::rethrow_exception(exception);
  return status;
}

}  // namespace thaw
