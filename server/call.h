// The course of one call of Convert or Inspect, apart from gRPC.
#pragma once

#include "absl/status/statusor.h"
#include "server/config.h"
#include "server/metrics.h"
#include "server/pool/admission.h"
#include "server/pool/worker_pool.h"
#include "thaw/worker/v1/job.pb.h"

namespace thaw::server {

// What all calls share.
struct Backend {
  const Config& config;
  Admission& admission;
  WorkerPool& pool;
  Metrics& metrics;
};

// The caller's stream, after its header. A Send returns false once the caller is gone or has
// stalled.
class Caller {
 public:
  virtual ~Caller() = default;

  // Valid until the next read; null at the end of the stream.
  virtual absl::StatusOr<const v1::Chunk*> ReadChunk() = 0;
  // Also once the deadline has passed. May be called from another thread.
  virtual bool IsCancelled() = 0;

  // Until the next Send the caller waits for the server, and so cannot stall.
  virtual void KeepWaiting() = 0;

  virtual bool Send(const v1::Accepted& accepted) = 0;
  virtual bool Send(const v1::Progress& progress) = 0;
  virtual bool Send(const v1::Diagnostic& diagnostic) = 0;
  virtual bool Send(const v1::ResultHeader& result) = 0;
  // Borrows the chunk, to spare a copy.
  virtual bool Send(v1::Chunk& chunk) = 0;
  // The report or the inspection.
  virtual bool Send(const worker::v1::Outcome& outcome) = 0;
};

// Admits the job, receives its model, has a worker do it, and sends the result.
absl::Status ServeCall(const Backend& backend, worker::v1::Job job, Caller& caller);

}  // namespace thaw::server
