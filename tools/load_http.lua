-- The wrk script of load_http, for one wrk thread. Arguments: RATE WARM_UP_SECONDS SECONDS PATIENCE_MS.
-- wrk's own percentiles would count quick refusals as answers, so each request carries the time at which it was
-- sent as its id, which the server echoes.

local ffi = require("ffi")
ffi.cdef([[
    typedef struct { long seconds, nanoseconds; } timespec;
    int clock_gettime(int clock, timespec* now);
]])
local CLOCK_MONOTONIC = 1
local reading = ffi.new("timespec")

local function now_ms()
    ffi.C.clock_gettime(CLOCK_MONOTONIC, reading)
    return tonumber(reading.seconds) * 1e3 + tonumber(reading.nanoseconds) / 1e6
end

local interval_ms, patience_ms, window_start, window_end
local next_due = 0
local tally

local function in_window(time) return time >= window_start and time < window_end end

function init(args)
    local rate, seconds = tonumber(args[1]), tonumber(args[3])
    interval_ms = rate > 0 and 1000 / rate or 0
    patience_ms = tonumber(args[4])
    window_start = now_ms() + 1000 * tonumber(args[2])
    window_end = window_start + 1000 * seconds
    tally = { seconds = seconds, sent = 0, useful = 0, turned_away = 0, other = 0, latencies = {} }
end

-- A free connection takes the next place in the schedule.
function delay()
    local now = now_ms()
    next_due = math.max(next_due + interval_ms, now)
    return math.floor(next_due - now)
end

function request()
    local now = now_ms()
    if in_window(now) then tally.sent = tally.sent + 1 end
    return wrk.format(nil, nil, { ["X-Request-Id"] = string.format("%.3f", now) })
end

local function summarise()
    table.sort(tally.latencies)
    local function percentile(fraction)
        local latency = tally.latencies[math.ceil(fraction * #tally.latencies)]
        return latency and string.format("%.1f", latency) or "-"
    end
    return string.format("result %.0f %.0f %.0f %s %s", tally.sent / tally.seconds, tally.useful / tally.seconds,
        tally.turned_away / tally.seconds, percentile(0.5), percentile(0.99))
end

function response(status, headers)
    local now = now_ms()
    -- Two plain globals for done(): wrk 4.1 crashes if it has to copy a table from a thread.
    if now >= window_end and not result then result, unexpected = summarise(), tally.other end
    if not in_window(now) then return end
    if status == 200 then
        local latency = now - tonumber(headers["X-Request-Id"])
        table.insert(tally.latencies, latency)
        if latency <= patience_ms then tally.useful = tally.useful + 1 end
    elseif status == 503 or status == 504 then
        tally.turned_away = tally.turned_away + 1
    else
        tally.other = tally.other + 1
    end
end

local load_thread

function setup(thread) load_thread = thread end

function done(summary)
    local errors = summary.errors
    local failures = (load_thread:get("unexpected") or 0) + errors.connect + errors.read + errors.write
    if failures > 0 then
        print(failures .. " socket errors or unexpected statuses: this run proves nothing")
    else
        print(load_thread:get("result") or "no answer came after the window")
    end
end
