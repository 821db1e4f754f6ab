// What runs in a worker process.
#pragma once

#include "server/pool/channel.h"
#include "server/pool/sandbox.h"

namespace thaw::server {

// Builds the core's tables, by converting a tiny graph to each format. Done before workers are
// forked, it spares each of them that work. Starts no thread.
void WarmUp();

// Enters the sandbox, waits for one worker::v1::Job, does it, and answers with worker::v1::Event
// messages.
void ServeOneJob(const Sandbox& sandbox, const Channel& server);

}  // namespace thaw::server
