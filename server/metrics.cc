#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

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

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;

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
}

Metrics::~Metrics() = default;

void Metrics::CountRequest(const std::string& method, absl::StatusCode status, double seconds) {
  families_->requests.Add({{"method", method}, {"status", absl::StatusCodeToString(status)}})
      .Increment();
  families_->request_seconds.Add({{"method", method}}, Seconds()).Observe(seconds);
}

void Metrics::TimeStage(const std::string& stage, double seconds) {
  families_->stage_seconds.Add({{"stage", stage}}, Seconds()).Observe(seconds);
}

void Metrics::CountReceived(int64_t bytes) {
  families_->received.Increment(static_cast<double>(bytes));
}

void Metrics::CountSent(int64_t bytes) { families_->sent.Increment(static_cast<double>(bytes)); }

std::string Metrics::Render() {
  const WorkerPool::Load load = pool_.load();
  families_->calls.Set(admission_.calls());
  families_->queue_depth.Set(load.waiting);
  families_->busy_workers.Set(load.busy);
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace thaw::server
