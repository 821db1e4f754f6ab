// A nursery whose workers do as their job's request says.
#include <unistd.h>

#include <csignal>
#include <string>

#include "server/pool/nursery.h"

namespace {

void Work(const thaw::server::Channel& server) {
  const auto job = server.Receive();
  if (!job.ok()) return;
  const std::string& order = job->bytes;
  std::string answer = order;
  if (order == "die") raise(SIGTERM);
  if (order == "pid" || order == "hang") answer = std::to_string(getpid());
  if (order == "parent") answer = std::to_string(getppid());
  if (order == "write") job->files.at(1).WriteAt(0, "done").IgnoreError();
  server.Send(answer).IgnoreError();
  if (order == "hang") pause();
}

}  // namespace

int main() { return thaw::server::RunNursery(Work); }
