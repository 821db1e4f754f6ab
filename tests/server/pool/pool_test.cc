#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <csignal>
#include <future>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "server/pool/admission.h"
#include "server/pool/watchdog.h"
#include "server/pool/worker_pool.h"

namespace thaw::server {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// The worker's answer, or the failure.
std::string Ask(WorkerPool& pool, const std::string& order, WorkerPool::Job job = {}) {
  std::string answer;
  job.request = order;
  job.on_message = [&](const std::string& message) {
    answer = message;
    return true;
  };
  const absl::Status status = pool.Run(job);
  return status.ok() ? answer : status.ToString();
}

void AwaitLoad(const WorkerPool& pool, int busy, int waiting) {
  while (pool.load().busy != busy || pool.load().waiting != waiting) {
    std::this_thread::sleep_for(1ms);
  }
}

// Holds a worker until it is destroyed.
std::jthread Occupy(WorkerPool& pool) {
  return std::jthread([&pool](const std::stop_token& stop) {
    EXPECT_TRUE(
        absl::IsCancelled(pool.Run({.request = "hang",
                                    .on_message = [](const std::string&) { return false; },
                                    .is_cancelled = [&] { return stop.stop_requested(); }})));
  });
}

TEST(WorkerPoolTest, GivesEachJobAFreshProcess) {
  WorkerPool pool({SCRIPTED_WORKER}, 2);
  std::set<int> pids;
  for (int i = 0; i < 5; ++i) pids.insert(std::stoi(Ask(pool, "pid")));
  EXPECT_EQ(pids.size(), 5);
}

TEST(WorkerPoolTest, PassesDescriptorsAndLargeMessages) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  const File first = *File::CreateUnnamed(TemporaryFolder());
  const File second = *File::CreateUnnamed(TemporaryFolder());
  const std::array descriptors = {first.descriptor(), second.descriptor()};
  EXPECT_EQ(Ask(pool, "write", {.descriptors = descriptors}), "write");
  EXPECT_EQ(second.Map()->bytes(), "done");
  const std::string large(size_t{3} << 20, 'x');
  EXPECT_TRUE(Ask(pool, large) == large);
}

TEST(WorkerPoolTest, FailsOnlyTheJobWhoseWorkerDies) {
  WorkerPool pool({SCRIPTED_WORKER}, 2);
  const std::jthread bystander = Occupy(pool);
  EXPECT_EQ(Ask(pool, "crash"), "INTERNAL: the worker process was ended by signal 10 (USR1)");
  EXPECT_EQ(Ask(pool, "next"), "next");
}

TEST(WorkerPoolTest, KillsTheWorkerOfACancelledJob) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  int pid = 0;
  const absl::Status status = pool.Run({.request = "hang",
                                        .on_message =
                                            [&](const std::string& message) {
                                              pid = std::stoi(message);
                                              return false;
                                            },
                                        .is_cancelled = [&] { return pid != 0; }});
  EXPECT_TRUE(absl::IsCancelled(status));
  EXPECT_NE(kill(pid, 0), 0);
}

TEST(WorkerPoolTest, StartsWaitingJobsInOrderAndDropsCancelledOnes) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  std::vector<int> started;
  {
    std::vector<std::jthread> callers;
    const std::jthread holder = Occupy(pool);
    AwaitLoad(pool, 1, 0);
    for (int i = 0; i < 3; ++i) {
      callers.emplace_back([&, i] { Ask(pool, "", {.on_start = [&] { started.push_back(i); }}); });
      AwaitLoad(pool, 1, i + 1);
    }
    EXPECT_THAT(Ask(pool, "", {.is_cancelled = [] { return true; }}), HasSubstr("CANCELLED"));
    EXPECT_EQ(pool.load().waiting, 3);
  }
  EXPECT_THAT(started, ElementsAre(0, 1, 2));
}

TEST(WorkerPoolTest, KeepsConcurrentJobsApart) {
  WorkerPool pool({SCRIPTED_WORKER}, 3);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&pool, caller] {
      for (int i = 0; i < 20; ++i) {
        const std::string order = std::to_string(caller * 100 + i);
        EXPECT_EQ(Ask(pool, order, {.on_start = [&] { EXPECT_LE(pool.load().busy, 3); }}), order);
      }
    });
  }
}

TEST(WorkerPoolTest, ReplacesADeadNursery) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  const std::string first = Ask(pool, "parent");
  ASSERT_EQ(kill(std::stoi(first), SIGKILL), 0);
  // The spare may take a job in the moment before it follows its parent.
  Ask(pool, "");
  Ask(pool, "");
  EXPECT_NE(std::stoi(Ask(pool, "parent")), std::stoi(first));
}

TEST(WorkerPoolTest, IsUnavailableWhenNoWorkerStarts) {
  WorkerPool pool({SCRIPTED_WORKER ".absent"}, 1);
  EXPECT_THAT(Ask(pool, ""), HasSubstr("UNAVAILABLE: cannot start a worker"));
}

TEST(WorkerPoolTest, GivesAKilledJobOneMoreWorker) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  const File file = *File::CreateUnnamed(TemporaryFolder());
  const std::array descriptors = {file.descriptor()};
  EXPECT_EQ(Ask(pool, "die if empty",
                {.descriptors = descriptors, .on_retry = [&] { return file.Append("x"); }}),
            "die if empty");
  std::vector<std::string> losses;
  const auto note = [&](const char* how) { losses.emplace_back(how); };
  EXPECT_THAT(Ask(pool, "die", {.on_loss = note}), HasSubstr("(TERM), as was one before it"));
  EXPECT_THAT(Ask(pool, "crash", {.on_loss = note}), HasSubstr("INTERNAL"));
  EXPECT_THAT(losses, ElementsAre("killed", "killed", "crashed"));
}

TEST(WorkerPoolTest, EndsAJobAtItsTimeLimit) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  EXPECT_TRUE(absl::IsResourceExhausted(
      pool.Run({.request = "hang", .time_limit = 1ms, .on_message = [](const std::string&) {
                  return false;
                }})));
  EXPECT_EQ(Ask(pool, "next"), "next");
}

TEST(WorkerPoolTest, RunsSmallJobsPastLargeOnes) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  const std::jthread running = Occupy(pool);
  const std::jthread waiting = Occupy(pool);
  AwaitLoad(pool, 1, 1);
  EXPECT_EQ(Ask(pool, "small", {.is_small = true}), "small");
  EXPECT_EQ(pool.load().waiting, 1);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(SandboxTest, LeavesAWorkerItsThreadsAndDescriptorsAlone) {
  WorkerPool pool({SCRIPTED_WORKER}, 1);
  const File file = *File::CreateUnnamed(TemporaryFolder());
  const std::array descriptors = {file.descriptor()};
  EXPECT_EQ(Ask(pool, "sandbox", {.descriptors = descriptors}),
            "thread, little memory, small file");
}
#endif

TEST(WatchdogTest, FiresOnlyTimersThatRun) {
  Watchdog watchdog(1ms);
  std::promise<void> fired;
  const Watchdog::Timer stopped(watchdog, [] { ADD_FAILURE(); });
  Watchdog::Timer running(watchdog, [&] { fired.set_value(); });
  running.Restart();
  fired.get_future().wait();
  EXPECT_TRUE(running.has_expired());
  EXPECT_FALSE(stopped.has_expired());
}

TEST(AdmissionTest, BoundsTheBytesOfLargeModelsAndKeepsPlacesForSmallOnes) {
  Admission admission({.calls = 4, .bytes = 100, .small_bytes = 10});
  {
    const auto alone = admission.Enter(500);
    EXPECT_TRUE(alone.ok());
    EXPECT_FALSE(admission.Enter(10).ok());
    EXPECT_TRUE(admission.Enter(9).ok());
  }
  const std::array held = {admission.Enter(30), admission.Enter(30), admission.Enter(30)};
  EXPECT_EQ(admission.bytes(), 90);
  EXPECT_THAT(admission.Enter(10).status().ToString(), HasSubstr("places for large models"));
  EXPECT_TRUE(admission.Enter(9).ok());
}

TEST(AdmissionTest, AdmitsUpToItsCapacityUntilClosed) {
  Admission admission({.calls = 2});
  auto first = admission.Enter(0);
  auto second = admission.Enter(0);
  EXPECT_THAT(admission.Enter(0).status().ToString(), HasSubstr("UNAVAILABLE: the server is busy"));
  first->reset();
  EXPECT_TRUE(admission.Enter(0).ok());

  admission.Close();
  EXPECT_THAT(admission.Enter(0).status().ToString(), HasSubstr("stopping"));
  EXPECT_FALSE(admission.WaitUntilEmpty(0ms));
  second->reset();
  EXPECT_TRUE(admission.WaitUntilEmpty(0ms));
}

}  // namespace
}  // namespace thaw::server
