// A nursery whose workers do as their job's request says.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "core/base/text.h"
#include "server/pool/nursery.h"
#include "server/pool/sandbox.h"

namespace {

// What still works inside the sandbox.
std::string TrySandbox(const thaw::File& file) {
  std::signal(SIGXFSZ, SIG_IGN);
  const auto sandbox = thaw::server::Sandbox::Prepare({.memory_bytes = 64 << 20, .file_bytes = 10});
  if (!sandbox.ok() || !sandbox->Enter().ok()) return "no sandbox";
  const auto allocates = [](size_t bytes) {
    return mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
  };
  std::vector<std::string> works;
  std::thread([&] { works.emplace_back("thread"); }).join();
  if (allocates(1 << 20)) works.emplace_back("little memory");
  if (allocates(128 << 20)) works.emplace_back("much memory");
  if (file.WriteAt(0, "x").ok()) works.emplace_back("small file");
  if (file.WriteAt(10, "x").ok()) works.emplace_back("large file");
  if (open(".", O_RDONLY) >= 0) works.emplace_back("open");
  if (struct stat info{}; stat(".", &info) == 0) works.emplace_back("stat");
  if (socket(AF_INET, SOCK_STREAM, 0) >= 0) works.emplace_back("socket");
  if (kill(getpid(), 0) == 0) works.emplace_back("kill");
  const pid_t child = fork();
  if (child == 0) _exit(0);
  if (child > 0) works.emplace_back("fork");
  return thaw::Join(works);
}

void Work(const thaw::server::Channel& server) {
  const auto job = server.Receive();
  if (!job.ok()) return;
  const std::string& order = job->bytes;
  std::string answer = order;
  if (order == "die") raise(SIGTERM);
  if (order == "die if empty" && job->files.at(0).Map()->size() == 0) raise(SIGKILL);
  if (order == "crash") raise(SIGUSR1);
  if (order == "sandbox") answer = TrySandbox(job->files.at(0));
  if (order == "pid" || order == "hang") answer = std::to_string(getpid());
  if (order == "parent") answer = std::to_string(getppid());
  if (order == "write") job->files.at(1).WriteAt(0, "done").IgnoreError();
  server.Send(answer).IgnoreError();
  if (order == "hang") pause();
}

}  // namespace

int main() { return thaw::server::RunNursery(Work); }
