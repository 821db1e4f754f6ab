// What runs in a worker process.
#pragma once

#include "server/pool/channel.h"
#include "server/pool/sandbox.h"

namespace thaw::server {

// Enters the sandbox, waits for one worker::v1::Job, does it, and answers with worker::v1::Event
// messages.
void ServeOneJob(const Sandbox& sandbox, const Channel& server);

}  // namespace thaw::server
