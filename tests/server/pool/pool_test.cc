#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <csignal>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "server/pool/admission.h"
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
  EXPECT_EQ(Ask(pool, "die"), "INTERNAL: the worker process was ended by signal 15 (TERM)");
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

TEST(AdmissionTest, AdmitsUpToItsCapacityUntilClosed) {
  Admission admission(2);
  auto first = admission.Enter();
  auto second = admission.Enter();
  EXPECT_THAT(admission.Enter().status().ToString(), HasSubstr("UNAVAILABLE: the server is busy"));
  first->reset();
  EXPECT_TRUE(admission.Enter().ok());

  admission.Close();
  EXPECT_THAT(admission.Enter().status().ToString(), HasSubstr("stopping"));
  EXPECT_FALSE(admission.WaitUntilEmpty(0ms));
  second->reset();
  EXPECT_TRUE(admission.WaitUntilEmpty(0ms));
}

}  // namespace
}  // namespace thaw::server
