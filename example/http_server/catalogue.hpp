#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

struct sqlite3;

namespace http_server {

struct search_result {
    std::int64_t matches = 0;
    std::int64_t lowest_price = 0; ///< In cents; 0 if nothing matches.
};

/// A table of products in an SQLite file. Failures are thrown as `std::runtime_error`.
class catalogue {
public:
    /// Creates and fills the table unless the file has it.
    explicit catalogue(std::string path);

    /// Scans the names for `word`. It blocks for as long as another process has the file locked, and fails
    /// soon after the calling task is asked to stop. Thread-safe.
    search_result search(const std::string& word);

private:
    using connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

    connection open(int flags) const;
    connection borrow();

    std::string path_;
    std::mutex mutex_;
    std::vector<connection> idle_;
};

} // namespace http_server
