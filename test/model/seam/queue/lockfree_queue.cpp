// Boost's lock-free queue uses std::atomic directly, so the model leaves that kind out.

#include "queue/linked_queue.hpp"

namespace bellows::detail {

std::unique_ptr<linked_queue> make_lockfree_queue() { model::fail("the lockfree kind is not modelled"); }

} // namespace bellows::detail
