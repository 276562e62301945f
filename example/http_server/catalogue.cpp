#include "catalogue.hpp"

#include <bellows/this_task.hpp>

#include <sqlite3.h>

#include <stdexcept>

namespace http_server {
namespace {

using namespace std::chrono_literals;

constexpr const char* create_and_fill = R"(
    CREATE TABLE IF NOT EXISTS product AS
    WITH RECURSIVE
        serial(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM serial WHERE n < 2500),
        material(name) AS (VALUES ('oak'), ('pine'), ('steel'), ('glass')),
        kind(name) AS (VALUES ('chair'), ('table'), ('shelf'), ('lamp'))
    SELECT material.name || ' ' || kind.name || ' no. ' || n AS name, 500 + n * 7919 % 50000 AS price
    FROM serial, material, kind)";

constexpr const char* search_by_name = "SELECT count(*), min(price) FROM product WHERE instr(name, ?1)";

void expect(int wanted, int status) {
    if (status != wanted) throw std::runtime_error(std::string("SQLite: ") + sqlite3_errstr(status));
}

// SQLite calls these two during a query. They are how a time-out or a shutdown ends one.
int retry_while_locked(void*, int) noexcept { return bellows::this_task::sleep_for(2ms) ? 1 : 0; }
int should_interrupt(void*) noexcept { return bellows::this_task::stop_requested() ? 1 : 0; }

search_result run_search(sqlite3* database, const std::string& word) {
    sqlite3_stmt* query = nullptr;
    expect(SQLITE_OK, sqlite3_prepare_v2(database, search_by_name, -1, &query, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(query, sqlite3_finalize);
    expect(SQLITE_OK, sqlite3_bind_text(query, 1, word.c_str(), -1, SQLITE_STATIC));
    expect(SQLITE_ROW, sqlite3_step(query));
    return {.matches = sqlite3_column_int64(query, 0), .lowest_price = sqlite3_column_int64(query, 1)};
}

} // namespace

catalogue::catalogue(std::string path) : path_(std::move(path)) {
    // Counting its memory would make SQLite take one process-wide lock for every allocation.
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    const connection writer = open(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    expect(SQLITE_OK, sqlite3_exec(writer.get(), create_and_fill, nullptr, nullptr, nullptr));
}

search_result catalogue::search(const std::string& word) {
    connection reader = borrow();
    const search_result found = run_search(reader.get(), word);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(reader));
    return found;
}

catalogue::connection catalogue::open(int flags) const {
    constexpr int instructions_between_checks = 10'000;
    sqlite3* database = nullptr;
    const int status = sqlite3_open_v2(path_.c_str(), &database, flags | SQLITE_OPEN_NOMUTEX, nullptr);
    connection opened(database, sqlite3_close);
    expect(SQLITE_OK, status);
    sqlite3_busy_handler(database, retry_while_locked, nullptr);
    sqlite3_progress_handler(database, instructions_between_checks, should_interrupt, nullptr);
    return opened;
}

catalogue::connection catalogue::borrow() {
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
        connection reused = std::move(idle_.back());
        idle_.pop_back();
        return reused;
    }
    return open(SQLITE_OPEN_READONLY);
}

} // namespace http_server
