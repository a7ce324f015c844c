// printer WAY FILE ROUNDS [THREADS [PROCESSES]]: prints the file's lines, ROUNDS times in all, in one of several ways.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <iostream>
#include <spawn.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace
{

using Lines = std::vector<std::string>;

void write_lines(const Lines &lines, int fd)
{
    for (const std::string &line : lines)
        if (write(fd, line.data(), line.size()) != static_cast<ssize_t>(line.size()))
            _exit(1);
}

void stream_in_fragments(const Lines &lines)
{
    const size_t fragments = 10; // and the newline, which comes alone
    for (const std::string &line : lines) {
        size_t length = line.size() - 1;
        for (size_t i = 0; i < fragments; i++) {
            size_t start = length * i / fragments;
            std::cerr.write(line.data() + start, static_cast<std::streamsize>(length * (i + 1) / fragments - start));
        }
        std::cerr << '\n';
    }
}

// As a program would: the timestamp's numbers are formatted again for each line.
void format_lines(const Lines &lines)
{
    const size_t timestamp_bytes = std::strlen("2026-03-14 00:00:00,000");
    for (const std::string &line : lines) {
        auto two_digits = [&line](size_t at) { return (line[at] - '0') * 10 + line[at + 1] - '0'; };
        std::printf("2026-03-14 %02d:%02d:%02d,%03d%s", two_digits(11), two_digits(14), two_digits(17),
                    two_digits(20) * 10 + line[22] - '0', line.c_str() + timestamp_bytes);
    }
}

void put_characters(const Lines &lines)
{
    for (const std::string &line : lines)
        for (char c : line)
            putc_unlocked(c, stdout);
}

void print(const std::string &way, const Lines &lines, long rounds)
{
    int fd = way == "own-file" ? open("own.log", O_WRONLY | O_CREAT | O_APPEND, 0644) : STDOUT_FILENO;
    if (way == "putc")
        std::thread([] {}).join();
    for (long round = 0; round < rounds; round++) {
        if (way == "pieces")
            stream_in_fragments(lines);
        else if (way == "putc")
            put_characters(lines);
        else if (way == "printf")
            format_lines(lines);
        else
            write_lines(lines, fd);
    }
}

// Starts /bin/true with only this library preloaded.
int start_programs(const std::string &library, long count)
{
    std::string preload = "LD_PRELOAD=" + library;
    char program[] = "/bin/true";
    std::vector<char *> environment{&preload.front()};
    for (char **entry = environ; *entry != nullptr; entry++)
        environment.push_back(*entry);
    environment.push_back(nullptr);
    char *arguments[] = {program, nullptr};
    for (long i = 0; i < count; i++) {
        pid_t pid;
        int status;
        if (posix_spawn(&pid, arguments[0], nullptr, nullptr, arguments, environment.data()) != 0 ||
            waitpid(pid, &status, 0) < 0 || status != 0)
            return 1;
    }
    return 0;
}

std::string make_reply()
{
    return "Content-Length: 2000\r\n\r\n" + std::string(2000, 'x');
}

// As a language server does: one thread waits for requests, and another answers them.
int serve()
{
    int requests[2];
    if (pipe(requests) != 0)
        return 1;
    std::thread reader([&requests] {
        for (char byte; read(STDIN_FILENO, &byte, 1) == 1 && write(requests[1], &byte, 1) == 1;)
            continue;
        close(requests[1]);
    });
    for (char byte; read(requests[0], &byte, 1) == 1;)
        write_lines({make_reply()}, STDOUT_FILENO);
    reader.join();
    return 0;
}

int ask(const char *self, const char *library, long count)
{
    int requests[2];
    int replies[2];
    if (pipe2(requests, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0)
        return 1;
    if (fork() == 0) {
        dup2(requests[0], STDIN_FILENO);
        dup2(replies[1], STDOUT_FILENO);
        setenv("LD_PRELOAD", library, 1);
        execl(self, self, "serve", "-", "0", nullptr);
        _exit(1);
    }
    close(replies[1]);
    std::vector<char> buffer(make_reply().size());
    for (long i = 0; i < count; i++) {
        write_lines({"?"}, requests[1]);
        for (size_t missing = buffer.size(); missing > 0;) {
            ssize_t got = read(replies[0], buffer.data(), missing);
            if (got <= 0)
                return 1;
            missing -= static_cast<size_t>(got);
        }
    }
    close(requests[1]);
    wait(nullptr);
    return std::puts("done") < 0 ? 1 : 0;
}

// Each thread prints a line, and all live until the last has.
int gather_crowd(long count)
{
    pthread_barrier_t all;
    pthread_barrier_init(&all, nullptr, static_cast<unsigned>(count));
    std::vector<std::thread> threads;
    threads.reserve(static_cast<size_t>(count));
    for (long i = 0; i < count; i++) {
        threads.emplace_back([&all, i] {
            std::fprintf(stderr, "client %ld connected\n", i);
            pthread_barrier_wait(&all);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    return std::puts("done") < 0 ? 1 : 0;
}

// The halves of each line come from two threads, or two processes, strictly by turns.
int take_turns(const Lines &lines, long rounds, bool forks)
{
    int there[2];
    int back[2];
    if (pipe(there) != 0 || pipe(back) != 0)
        return 1;
    auto print_halves = [&](bool is_first) {
        char turn = 0;
        for (size_t i = 0; i < lines.size() * static_cast<size_t>(rounds); i++) {
            const std::string &line = lines[i % lines.size()];
            if (!is_first && read(there[0], &turn, 1) != 1)
                _exit(1);
            write_lines({is_first ? line.substr(0, line.size() / 2) : line.substr(line.size() / 2)}, STDOUT_FILENO);
            if (write(is_first ? there[1] : back[1], &turn, 1) != 1 || (is_first && read(back[0], &turn, 1) != 1))
                _exit(1);
        }
    };
    if (forks) {
        print_halves(fork() != 0);
        wait(nullptr);
        return 0;
    }
    std::thread second(print_halves, false);
    print_halves(true);
    second.join();
    return 0;
}

void print_in_threads(const std::string &way, const Lines &lines, long rounds, long thread_count)
{
    if (thread_count == 1)
        return print(way, lines, rounds);
    std::vector<std::thread> threads;
    threads.reserve(static_cast<size_t>(thread_count));
    for (long i = 0; i < thread_count; i++)
        threads.emplace_back(print, way, std::cref(lines), rounds / thread_count);
    for (std::thread &thread : threads)
        thread.join();
}

} // namespace

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    auto number = [argc, argv](int index) { return index < argc ? std::strtol(argv[index], nullptr, 10) : 1; };
    std::string way = argv[1];
    if (way == "start")
        return start_programs(argv[2], number(3));
    if (way == "ask")
        return ask(argv[0], argv[2], number(3));
    if (way == "serve")
        return serve();
    if (way == "crowd")
        return gather_crowd(number(3));
    Lines lines;
    std::ifstream file(argv[2]);
    for (std::string line; std::getline(file, line);)
        lines.push_back(line + "\n");
    if (way == "turns" || way == "forked-turns")
        return take_turns(lines, number(3), way != "turns");
    long processes = number(5);
    bool is_child = false;
    for (long i = 1; i < processes && !is_child; i++)
        is_child = fork() == 0;
    print_in_threads(way, lines, number(3) / processes, number(4));
    int failed = 0;
    for (int status; !is_child && wait(&status) > 0;)
        failed |= status;
    return failed != 0 ? 1 : 0;
}
