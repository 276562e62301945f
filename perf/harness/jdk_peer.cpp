#include "harness/jdk_peer.hpp"

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include <sys/wait.h>
#include <unistd.h>

namespace perf {
namespace {

using protocol = boost::asio::local::stream_protocol;

// A child JVM that reads requests from its standard input and exits when that ends.
class jvm {
public:
    jvm() {
        protocol::socket childs_end(stream_.socket().get_executor());
        protocol::socket our_end(childs_end.get_executor());
        boost::asio::local::connect_pair(our_end, childs_end);
        process_ = fork();
        require(process_ >= 0, "cannot start the JVM");
        if (process_ == 0) {
            close(our_end.native_handle());
            dup2(childs_end.native_handle(), STDIN_FILENO);
            dup2(childs_end.native_handle(), STDOUT_FILENO);
            // The throughput collector and a heap that need not grow: the usual settings for speed.
            execlp("java", "java", "-XX:+UseParallelGC", "-Xms2g", BELLOWS_PERF_JDK_PEER, nullptr);
            _exit(EXIT_FAILURE);
        }
        stream_.socket() = std::move(our_end);
    }

    ~jvm() {
        stream_.close();
        waitpid(process_, nullptr, 0);
    }

    std::iostream& stream() { return stream_; }

private:
    protocol::iostream stream_;
    pid_t process_;
};

} // namespace

sample run_on_jdk(std::string_view workload, std::initializer_list<std::size_t> arguments) {
    static jvm peer;
    peer.stream() << workload;
    for (const std::size_t argument : arguments) peer.stream() << ' ' << argument;
    peer.stream() << '\n' << std::flush;

    sample cost;
    peer.stream() >> cost.ns >> cost.cpu_ns;
    require(peer.stream().good(), "the JVM gave no result");
    return cost;
}

} // namespace perf
