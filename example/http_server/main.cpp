// An HTTP server that offloads SQLite queries to a pool, and stays responsive when there are too many.

#include "server.hpp"
#include "settings.hpp"

#include <iostream>
#include <stdexcept>

int main(int argc, char** argv) {
    if (argc == 2 && std::string_view(argv[1]) == "--help") {
        std::cout << http_server::usage;
        return 0;
    }
    try {
        http_server::serve(http_server::parse_settings({argv + 1, argv + argc}));
        return 0;
    } catch (const std::invalid_argument& error) {
        std::cerr << "http_server: " << error.what() << "; see --help\n";
        return 2;
    } catch (const std::exception& error) {
        std::cerr << "http_server: " << error.what() << '\n';
        return 1;
    }
}
