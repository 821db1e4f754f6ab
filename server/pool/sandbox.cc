#include "server/pool/sandbox.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "core/base/file.h"
#include "core/base/status.h"

namespace thaw::server {
namespace {

constexpr auto kAllowed = std::to_array<int>(
    {// Descriptors.
     SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(pread64), SCMP_SYS(pwrite64), SCMP_SYS(close),
     SCMP_SYS(fstat), SCMP_SYS(fallocate), SCMP_SYS(ftruncate), SCMP_SYS(recvmsg),
     SCMP_SYS(sendmsg),
     // Memory.
     SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(mprotect),
     SCMP_SYS(madvise),
     // Threads.
     SCMP_SYS(futex), SCMP_SYS(set_robust_list), SCMP_SYS(rseq), SCMP_SYS(sched_yield),
     SCMP_SYS(sched_getaffinity), SCMP_SYS(gettid), SCMP_SYS(getpid), SCMP_SYS(rt_sigaction),
     SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
     // The rest.
     SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday), SCMP_SYS(getrandom),
     SCMP_SYS(restart_syscall), SCMP_SYS(exit), SCMP_SYS(exit_group)});

// A sanitizer maps terabytes for itself.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kCanLimitMemory = false;
#else
constexpr bool kCanLimitMemory = true;
#endif

// Never raises a limit that the process already has.
bool Limit(decltype(RLIMIT_DATA) resource, rlim_t most) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return false;
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, most);
  return setrlimit(resource, &limit) == 0;
}

}  // namespace

absl::StatusOr<Sandbox> Sandbox::Prepare(Bounds bounds) {
  const std::unique_ptr<void, void (*)(void*)> rules(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                     seccomp_release);
  // As a tree, not a list: the kernel runs the filter on every number when a worker installs it.
  int failed = seccomp_attr_set(rules.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2);
  for (const int call : kAllowed) failed |= seccomp_rule_add(rules.get(), SCMP_ACT_ALLOW, call, 0);
  // A filter cannot read clone3's flags; without it, the C library uses clone.
  const scmp_arg_cmp is_thread{
      .arg = 0, .op = SCMP_CMP_MASKED_EQ, .datum_a = CLONE_THREAD, .datum_b = CLONE_THREAD};
  failed |= seccomp_rule_add_array(rules.get(), SCMP_ACT_ALLOW, SCMP_SYS(clone), 1, &is_thread);
  failed |= seccomp_rule_add(rules.get(), SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);

  const File program(memfd_create("filter", MFD_CLOEXEC));
  if (failed != 0 || seccomp_export_bpf(rules.get(), program.descriptor()) != 0) {
    return absl::InternalError("cannot compile the seccomp filter");
  }
  absl::StatusOr<Buffer> filter = program.Map();
  THAW_RETURN_IF_ERROR(filter.status());
  return Sandbox(bounds, *std::move(filter));
}

absl::Status Sandbox::Enter() const {
  // A core dump would hold the caller's model.
  if (!Limit(RLIMIT_CORE, 0) || !Limit(RLIMIT_FSIZE, bounds_.file_bytes) ||
      (kCanLimitMemory && !Limit(RLIMIT_DATA, bounds_.memory_bytes))) {
    return SystemError("cannot limit the worker");
  }
  const sock_fprog program{
      .len = static_cast<uint16_t>(filter_.size() / sizeof(sock_filter)),
      .filter = reinterpret_cast<sock_filter*>(const_cast<char*>(filter_.bytes().data()))};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    return SystemError("cannot install the seccomp filter");
  }
  return absl::OkStatus();
}

}  // namespace thaw::server
