#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "absl/strings/ascii.h"

namespace thaw::server {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;
using prometheus::BuildHistogram;
using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

Histogram::BucketBoundaries Seconds() {
  return {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300};
}

// The first so many names that look like names; any other is "other". Thread-safe.
class BoundedLabel {
 public:
  explicit BoundedLabel(size_t most) : most_(most) {}

  std::string operator()(const std::string& name) {
    constexpr size_t kLongest = 64;
    const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
    if (name.empty() || name.size() > kLongest || !std::ranges::all_of(name, is_plain))
      return "other";
    const std::scoped_lock lock(mutex_);
    if (known_.size() < most_) known_.insert(name);
    return known_.contains(name) ? name : "other";
  }

 private:
  const size_t most_;
  std::mutex mutex_;
  std::set<std::string> known_;
};

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;
  BoundedLabel stage_label{32};
  BoundedLabel reason_label{64};
  BoundedLabel op_label{200};

  template <typename Builder>
  auto Define(Builder builder, const std::string& name, const std::string& help)
      -> decltype(builder.Register(registry)) {
    return builder.Name("thaw_" + name).Help(help).Register(registry);
  }

  Family<Counter>& requests = Define(BuildCounter(), "requests_total", "Calls that have ended.");
  Family<Histogram>& request_seconds =
      Define(BuildHistogram(), "request_duration_seconds", "Time of a whole call.");
  Family<Histogram>& stage_seconds =
      Define(BuildHistogram(), "stage_duration_seconds", "Time of a stage of a call.");
  Family<Counter>& refusals = Define(BuildCounter(), "refusals_total", "Calls turned away.");
  Family<Counter>& unsupported_ops =
      Define(BuildCounter(), "unsupported_ops_total", "Calls refused for an op.");
  Family<Counter>& restarts =
      Define(BuildCounter(), "worker_restarts_total", "Workers lost before their job was done.");
  Gauge& bytes_in_flight =
      Define(BuildGauge(), "in_flight_bytes", "Bytes of the models that hold a place.").Add({});
  Counter& received = Define(BuildCounter(), "received_bytes_total", "Bytes of models.").Add({});
  Counter& sent = Define(BuildCounter(), "sent_bytes_total", "Bytes of results.").Add({});
  Gauge& calls = Define(BuildGauge(), "active_requests", "Calls that hold a place.").Add({});
  Gauge& queue_depth = Define(BuildGauge(), "queue_depth", "Jobs waiting for a worker.").Add({});
  Gauge& busy_workers = Define(BuildGauge(), "busy_workers", "Jobs that are running.").Add({});
  Gauge& workers = Define(BuildGauge(), "workers", "Jobs that may run at once.").Add({});
};

Metrics::Metrics(const Admission& admission, const WorkerPool& pool, int workers)
    : admission_(admission), pool_(pool), families_(std::make_unique<Families>()) {
  families_->workers.Set(workers);
  // A series that starts at zero lets a rate show the first call.
  families_->requests.Add({{"method", "Convert"}, {"status", "OK"}});
  families_->requests.Add({{"method", "Convert"}, {"status", "INTERNAL"}});
  families_->refusals.Add({{"reason", "busy"}});
  for (const char* cause : {"killed", "crashed", "timeout", "cancelled"}) {
    families_->restarts.Add({{"cause", cause}});
  }
}

Metrics::~Metrics() = default;

void Metrics::CountRequest(const std::string& method, absl::StatusCode status, double seconds) {
  families_->requests.Add({{"method", method}, {"status", absl::StatusCodeToString(status)}})
      .Increment();
  families_->request_seconds.Add({{"method", method}}, Seconds()).Observe(seconds);
}

void Metrics::TimeStage(const std::string& stage, double seconds) {
  families_->stage_seconds.Add({{"stage", families_->stage_label(stage)}}, Seconds())
      .Observe(seconds);
}

void Metrics::CountReceived(int64_t bytes) {
  families_->received.Increment(static_cast<double>(bytes));
}

void Metrics::CountSent(int64_t bytes) { families_->sent.Increment(static_cast<double>(bytes)); }

void Metrics::CountRefusal(const std::string& reason) {
  families_->refusals.Add({{"reason", families_->reason_label(reason)}}).Increment();
}

void Metrics::CountUnsupportedOp(const std::string& op) {
  families_->unsupported_ops.Add({{"op", families_->op_label(op)}}).Increment();
}

void Metrics::CountWorkerRestart(const std::string& cause) {
  families_->restarts.Add({{"cause", cause}}).Increment();
}

std::string Metrics::Render() {
  const WorkerPool::Load load = pool_.load();
  families_->calls.Set(admission_.calls());
  families_->bytes_in_flight.Set(static_cast<double>(admission_.bytes()));
  families_->queue_depth.Set(load.waiting);
  families_->busy_workers.Set(load.busy);
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace thaw::server
