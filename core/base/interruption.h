// Ending a program on Ctrl-C without leaving anything half done on disk.
#pragma once

#include <list>
#include <string>

namespace thaw {

// From now on SIGINT, SIGTERM and SIGHUP, unless they are ignored, remove every TransientPath, call
// `last_words` and end the process by that signal. `last_words` must be safe in a signal handler.
void StopCleanlyOnSignals(void (*last_words)());

// While any lives, such a stop waits. For short steps that belong together; they may nest.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

// A file or an empty folder that is removed with this object, or at a stop, if it is there.
class TransientPath {
 public:
  explicit TransientPath(std::string path);
  TransientPath(const TransientPath&) = delete;
  TransientPath& operator=(const TransientPath&) = delete;
  ~TransientPath();

  const char* c_str() const { return entry_->c_str(); }

 private:
  std::list<std::string>::iterator entry_;
};

}  // namespace thaw
