#include "server/pool/nursery.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw::server {
namespace {

// A request is kFork, answered by a process id with its channel or else by an error's text; or the
// id of a worker to reap, answered by its wait status.
constexpr const char* kFork = "fork";
constexpr int kChannelDescriptor = 3;

// A worker that stops in the middle of a message must not hold its caller for ever.
constexpr timeval kMessageTimeout{.tv_sec = 30};

int KillAndWait(pid_t pid) {
  kill(pid, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return status;
}

Ending EndingOf(int wait_status) {
  if (WIFEXITED(wait_status)) return {.text = Cat("exited with status ", WEXITSTATUS(wait_status))};
  const int signal = WTERMSIG(wait_status);
  const char* name = sigabbrev_np(signal);
  return {.text = Cat("was ended by signal ", signal, " (", name != nullptr ? name : "?", ")"),
          .was_killed = signal == SIGKILL || signal == SIGTERM || signal == SIGINT};
}

// Symbols are bound once, and not by each worker.
constexpr const char* kBindNow = "LD_BIND_NOW=1";
// A graph is millions of small objects, and its time goes to the allocator and to page faults. So
// the heap grows in huge pages, shrinks late, and keeps freed blocks at hand. Reserving it ahead,
// as the command does, would count against a worker's limit.
constexpr const char* kHeapSettings =
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x400000:"
    "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x4000000:"
    "glibc.malloc.mxfast=0:glibc.malloc.tcache_count=1000";

// The server's environment may hold secrets, so workers get only what a program needs to start.
std::vector<char*> NeededEnvironment() {
  std::vector<char*> needed = {const_cast<char*>(kBindNow), const_cast<char*>(kHeapSettings)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name == "LD_LIBRARY_PATH" || name.ends_with("SAN_OPTIONS")) needed.push_back(*entry);
  }
  needed.push_back(nullptr);
  return needed;
}

absl::Status ForkWorker(const Channel& server, const std::function<void(const Channel&)>& work) {
  absl::StatusOr<std::pair<Channel, Channel>> ends = Channel::CreatePair();
  if (!ends.ok()) return server.Send(std::string(ends.status().message()));
  const pid_t nursery = getpid();
  const pid_t pid = fork();
  if (pid < 0) return server.Send(std::string(SystemError("cannot fork").message()));
  if (pid > 0) return server.Send(Cat(pid), std::array{ends->first.descriptor()});

  close(server.descriptor());
  close(ends->first.descriptor());
  prctl(PR_SET_NAME, "thaw-worker");
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == nursery) work(ends->second);
  _exit(EXIT_SUCCESS);
}

}  // namespace

absl::StatusOr<Worker> Nursery::Fork() {
  const std::scoped_lock lock(mutex_);
  absl::StatusOr<Channel::Message> reply = Ask(kFork);
  if (!reply.ok()) {
    THAW_RETURN_IF_ERROR(Start());
    reply = Ask(kFork);
    THAW_RETURN_IF_ERROR(reply.status());
  }
  pid_t pid = 0;
  if (!absl::SimpleAtoi(reply->bytes, &pid)) return absl::UnavailableError(reply->bytes);
  if (reply->files.empty()) {
    Ask(Cat(pid)).IgnoreError();
    return absl::UnavailableError("too many files are open");
  }
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(reply->files.front().descriptor(), SOL_SOCKET, option, &kMessageTimeout,
               sizeof(kMessageTimeout));
  }
  return Worker{
      .pid = pid, .generation = generation_, .channel = Channel(std::move(reply->files.front()))};
}

Ending Nursery::Reap(Worker worker) {
  const std::scoped_lock lock(mutex_);
  if (worker.generation == generation_) {
    const absl::StatusOr<Channel::Message> reply = Ask(Cat(worker.pid));
    if (int status = 0; reply.ok() && absl::SimpleAtoi(reply->bytes, &status))
      return EndingOf(status);
  }
  return {.text = "was ended along with its parent", .was_killed = true};
}

absl::Status Nursery::Start() {
  absl::StatusOr<std::pair<Channel, Channel>> ends = Channel::CreatePair();
  THAW_RETURN_IF_ERROR(ends.status());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends->second.descriptor(), kChannelDescriptor);
  posix_spawn_file_actions_addclosefrom_np(&actions, kChannelDescriptor + 1);
  // No worker may read or write the server's log.
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  // In a group of their own, workers are spared the Ctrl-C that tells the server to finish up.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);

  std::vector<std::string> command = command_;
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  const int error = posix_spawn(&pid_, arguments.front(), &actions, &attributes, arguments.data(),
                                NeededEnvironment().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + command.front());

  ++generation_;
  channel_ = std::move(ends->first);
  return absl::OkStatus();
}

void Nursery::Stop() {
  if (channel_) KillAndWait(pid_);
  channel_.reset();
}

absl::StatusOr<Channel::Message> Nursery::Ask(const std::string& request) {
  if (!channel_) return absl::UnavailableError("the nursery is not running");
  const absl::Status sent = channel_->Send(request);
  absl::StatusOr<Channel::Message> reply = sent.ok() ? channel_->Receive() : sent;
  if (!reply.ok()) Stop();
  return reply;
}

int RunNursery(const std::function<void(const Channel&)>& work) {
  prctl(PR_SET_NAME, "thaw-nursery");
  // Names in archives are read in this locale. A worker may open no file, so it is loaded here, and
  // never freed.
  [[maybe_unused]] static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const Channel server{File(kChannelDescriptor)};
  while (true) {
    const absl::StatusOr<Channel::Message> request = server.Receive();
    if (!request.ok()) return EXIT_SUCCESS;
    pid_t pid = 0;
    const bool is_reap = absl::SimpleAtoi(request->bytes, &pid) && pid > 0;
    const absl::Status answered =
        is_reap ? server.Send(Cat(KillAndWait(pid))) : ForkWorker(server, work);
    if (!answered.ok()) return EXIT_FAILURE;
  }
}

}  // namespace thaw::server
