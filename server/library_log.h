// What gRPC and protobuf log by themselves.
#pragma once

namespace thaw::server {

// From now on it goes through Log, with the library's source file as the field "source".
void CaptureLibraryLogs();

}  // namespace thaw::server
