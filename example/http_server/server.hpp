#pragma once

#include "settings.hpp"

namespace http_server {

/// Serves until SIGTERM or SIGINT, then answers the requests already accepted and returns. If some are still
/// unanswered after `settings::grace`, it ends the process with a failure.
void serve(const settings& chosen);

} // namespace http_server
