// What runs in a worker process.
#pragma once

#include "server/pool/channel.h"

namespace thaw::server {

// Waits for one worker::v1::Job, does it, and answers with worker::v1::Event messages.
void ServeOneJob(const Channel& server);

}  // namespace thaw::server
