// iostreams cout|cerr|clog|wcout|unsynced|threads: prints with C++ streams, a fragment at a time.
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <pthread.h>
#include <string>
#include <thread>

namespace
{

template <typename Stream> void print(Stream &stream)
{
    stream << "wanted " << 1 << std::endl;
    stream << "no" << 'i' << "se " << 2 << '\n';
    stream << "wanted " << 3 << "\n";
}

// Two threads hand over after every fragment, so that their lines are sure to mix in stdout's buffer.
void take_turns(int self, const char *word)
{
    static std::mutex mutex;
    static std::condition_variable changed;
    static int turn;
    auto in_turn = [self](auto fragment) {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [self] { return turn == self; });
        std::cout << fragment;
        turn = 1 - self;
        changed.notify_all();
    };
    pthread_setname_np(pthread_self(), word);
    for (int line = 0; line < 3; line++) {
        in_turn(word);
        in_turn(' ');
        in_turn(line);
        in_turn('\n');
    }
}

} // namespace

int main(int count, char **arguments)
{
    std::string way = count > 1 ? arguments[1] : "";
    if (way == "unsynced")
        std::ios::sync_with_stdio(false);
    if (way == "threads") {
        std::thread first(take_turns, 0, "wanted");
        std::thread second(take_turns, 1, "noise");
        first.join();
        second.join();
    } else if (way == "wcout") {
        print(std::wcout);
    } else if (way == "cerr" || way == "clog") {
        print(way == "cerr" ? std::cerr : std::clog);
    } else {
        print(std::cout);
    }
    return std::cout.good() && std::cerr.good() ? 0 : 1;
}
