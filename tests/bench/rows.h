/* What the benchmark compares. A side is a shell command, run in a folder with the files that corpus.c writes. */
#ifndef TESTS_BENCH_ROWS_H
#define TESTS_BENCH_ROWS_H

#include <stddef.h>

enum { MANY = 25, FEW = 7, FEWEST = 3, GIGABYTE = 1000 * 1000 * 1000 };

/* What a side must leave in the file "out". */
enum output {
    EMPTY,
    SHOWN_LINES,      /* shown.txt, $N times, in any order */
    MIXED_LINES_LEFT, /* three in four of shown.txt's, $N times */
    ALL_COUNTED,      /* the closing summary, with every line as hidden */
    ALL_BUT_ONE_COUNTED,
    EACH_SHOWN_LINE, /* each line of shown.txt at least once, and no other */
    FOLDED,          /* a few of the warnings, and all others in hidden.log */
    DONE,            /* its last line is "done" */
};

struct side {
    const char *command;
    enum output output;
};

struct pair {
    const char *name;
    long rounds; /* $N */
    struct side ours;
    struct side theirs;
    long items;        /* that the time is divided by; 0 for the lines of $N rounds */
    const char *needs; /* a command that must succeed, or the row is skipped */
    size_t turns;      /* 0 for MANY */
};

#define WITH(rules) "LD_PRELOAD=$TEST_LIBRARY QUIETLOG_RULES=" rules " "
#define USUAL WITH("100.rules")
#define DEFAULT_PACK "LD_PRELOAD=$TEST_LIBRARY "
#define AUTO "QUIETLOG_AUTO=1 QUIETLOG_NOTES=0 "
#define COUNTING "QUIETLOG_NOTES=1 "
#define FOLDING "QUIETLOG_NOTES=0 " WITH("fold.rules")
#define PRINTER "$BENCH_DIR/printer "
#define SHOW_BY_WRITE PRINTER "write shown.txt $N >out"
#define WARN_BY_WRITE PRINTER "write warnings.txt $N >out 2>&1"
#define HIDE_BY_WRITE(file, workers) PRINTER "write " file " $N " workers " >/dev/null 2>out"
#define PYTHON_PRINTS "./python -u $TEST_SOURCE/tests/bench/prints.py shown.txt $N >out"
#define TORCH "$TEST_FRAMEWORKS/torch-2.14/bin/python"
#define RANKS(count) "sh -c 'for r in $(seq " count "); do PMI_RANK=$r " PRINTER "write shown.txt 1 & done; wait' >out"
#define ROW(title, count, ...)                          \
    {                                                   \
        .name = (title), .rounds = (count), __VA_ARGS__ \
    }
/* The same command, with and without what stands before it. */
#define AGAINST_ALONE(prefix, command, output) .ours = {prefix command, output}, .theirs = {command, output}

/* A nanosecond for each byte is a second for a gigabyte. `sign` must stand in the command's output. */
#define ON_A_GIGABYTE(command, sign)                                                                             \
    ROW("quietlog " command " for each byte of a gigabyte, against ten runs", 0,                                 \
        .ours = {"$TEST_COMMAND " command " giga.log >report 2>&1; grep -q '" sign "' report && echo done >out", \
                 DONE},                                                                                          \
        .theirs = {"for i in 0 1 2 3 4 5 6 7 8 9; do $TEST_COMMAND " command                                     \
                   " tenth.log >report 2>&1; done; grep -q '" sign "' report && echo done >out",                 \
                   DONE},                                                                                        \
        .items = GIGABYTE, .needs = MAKE_LARGE_LOGS, .turns = FEWEST)
#define MAKE_LARGE_LOGS                                                                                               \
    "[ -e giga.log ] || { while cat mixed.txt kineto.txt warnings.txt; do :; done | head -c 1000000000 >giga.log && " \
    "head -c 100000000 giga.log >tenth.log && printf '\\nRuntimeError: the end\\n' | tee -a tenth.log >>giga.log; }"

static const struct pair pairs[] = {
    ROW("hidden flood of one message, against /dev/null", 128,
        .ours = {COUNTING USUAL HIDE_BY_WRITE("flood.txt", ""), ALL_COUNTED},
        .theirs = {HIDE_BY_WRITE("flood.txt", ""), EMPTY}),
    ROW("hidden lines of all 100 rules, against /dev/null", 128,
        .ours = {COUNTING USUAL HIDE_BY_WRITE("hidden.txt", ""), ALL_COUNTED},
        .theirs = {HIDE_BY_WRITE("hidden.txt", ""), EMPTY}),
    ROW("hidden flood into a pipe, against grep -v with one literal", 128,
        .ours = {USUAL PRINTER "write flood.txt $N | cat >out", EMPTY},
        .theirs = {PRINTER "write flood.txt $N | { grep -vF INFO >out; [ $? = 1 ]; }", EMPTY}),
    ROW("hidden lines into a pipe, against grep -v with 100 patterns", 4,
        .ours = {USUAL PRINTER "write hidden.txt $N | cat >out", EMPTY},
        .theirs = {PRINTER "write hidden.txt $N | { grep -vEf 100.extended >out; [ $? = 1 ]; }", EMPTY}),
    ROW("shown line by write, to a file", 32, AGAINST_ALONE(USUAL, SHOW_BY_WRITE, SHOWN_LINES)),
    ROW("shown line by write, under --auto", 32, AGAINST_ALONE(AUTO USUAL, SHOW_BY_WRITE, SHOWN_LINES)),
    ROW("shown line by write, into /dev/null", 128,
        AGAINST_ALONE(COUNTING USUAL, HIDE_BY_WRITE("shown.txt", ""), EMPTY)),
    ROW("a warning that --auto folds and keeps, against a file", 32, .ours = {AUTO DEFAULT_PACK WARN_BY_WRITE, FOLDED},
        .theirs = {WARN_BY_WRITE " && echo done >out", DONE}),
    ROW("shown std::cerr line in 11 pieces", 8, AGAINST_ALONE(USUAL, PRINTER "pieces shown.txt $N 2>out", SHOWN_LINES)),
    ROW("std::cerr lines in pieces from eight threads that race, against one", 8,
        .ours = {USUAL PRINTER "pieces shown.txt $N 8 2>out", SHOWN_LINES},
        .theirs = {USUAL PRINTER "pieces shown.txt $N 2>out", SHOWN_LINES}),
    ROW("a line by turns from two threads", 8,
        AGAINST_ALONE(USUAL, PRINTER "turns shown.txt $N >out 2>&1", SHOWN_LINES), .turns = FEW),
    ROW("a line by turns from two processes", 8,
        AGAINST_ALONE(USUAL, PRINTER "forked-turns shown.txt $N >out 2>&1", SHOWN_LINES), .turns = FEW),
    ROW("8,000 threads that print and live on, against eight runs of 1,000", 8000,
        .ours = {USUAL PRINTER "crowd - $N >out 2>&1", DONE},
        .theirs = {"for i in 1 2 3 4 5 6 7 8; do " USUAL PRINTER "crowd - 1000; done >out 2>&1", DONE}, .items = 8000,
        .turns = FEW),
    ROW("python -u, a print of four arguments, default pack", 32,
        AGAINST_ALONE(DEFAULT_PACK, PYTHON_PRINTS, SHOWN_LINES),
        /* Not a shim, whose own start would count. */
        .needs = "ln -s \"$(python3 -c 'import sys; print(sys.executable)')\" python"),
    ROW("buffered printf to a file", 64, AGAINST_ALONE(USUAL, PRINTER "printf shown.txt $N >out", SHOWN_LINES)),
    ROW("buffered printf from two threads", 64,
        AGAINST_ALONE(USUAL, PRINTER "printf shown.txt $N 2 >out", SHOWN_LINES)),
    ROW("putc_unlocked once a thread has existed", 64,
        AGAINST_ALONE(USUAL, PRINTER "putc shown.txt $N >out", SHOWN_LINES)),
    ROW("write to a descriptor that is no log", 32,
        AGAINST_ALONE(USUAL, PRINTER "own-file shown.txt $N && mv own.log out", SHOWN_LINES)),
    ROW("redirected line, against the program's own file", 32,
        .ours = {"QUIETLOG_NOTES=0 " WITH("100.rules:redirect.rules") PRINTER
                 "write shown.txt $N && mv quietlog-logs/latest/*.log out",
                 SHOWN_LINES},
        .theirs = {PRINTER "own-file shown.txt $N && mv own.log out", SHOWN_LINES}),
    ROW("1,000 rules against 10, by write to a file", 32, .ours = {WITH("1000.rules") SHOW_BY_WRITE, SHOWN_LINES},
        .theirs = {WITH("10.rules") SHOW_BY_WRITE, SHOWN_LINES}),
    ROW("1,000 rules against 10, by buffered printf", 64,
        .ours = {WITH("1000.rules") PRINTER "printf shown.txt $N >out", SHOWN_LINES},
        .theirs = {WITH("10.rules") PRINTER "printf shown.txt $N >out", SHOWN_LINES}),
    ROW("starting /bin/true, against an empty library", 200,
        .ours = {PRINTER "start $TEST_LIBRARY $N >out 2>&1", EMPTY},
        .theirs = {PRINTER "start $BENCH_DIR/libempty.so $N >out 2>&1", EMPTY}, .items = 200),
    ROW("quietlog filter on 100 MB, against rg -v -f", 240,
        .ours = {"$TEST_COMMAND filter --rules 100.rules big.log >out", MIXED_LINES_LEFT},
        .theirs = {"rg -v -f 100.patterns big.log >out", MIXED_LINES_LEFT}, .turns = FEW),
    ON_A_GIGABYTE("filter --auto", "folded"),
    ON_A_GIGABYTE("suggest", "has no labels"),
    ON_A_GIGABYTE("why", "RuntimeError"),
    ROW("a PyTorch training loop, default pack, for each step", 3000,
        AGAINST_ALONE(DEFAULT_PACK, TORCH " -u $TEST_SOURCE/tests/bench/train.py $N >out 2>&1", DONE), .items = 3000,
        .needs = "test -x " TORCH, .turns = FEW),
    ROW("a reply with no newline over stdio, from request to answer", 100,
        .ours = {PRINTER "ask $TEST_LIBRARY $N >out", DONE},
        .theirs = {PRINTER "ask $BENCH_DIR/libempty.so $N >out", DONE}, .items = 100, .turns = FEW),
    ROW("64 ranks under merge, against their writing to the file", 64,
        .ours = {WITH("100.rules:merge.rules") RANKS("64"), EACH_SHOWN_LINE}, .theirs = {RANKS("64"), SHOWN_LINES},
        .turns = FEW),
    ROW("640 ranks under merge, against 64", 640, .ours = {WITH("100.rules:merge.rules") RANKS("640"), EACH_SHOWN_LINE},
        .theirs = {"for i in 0 1 2 3 4 5 6 7 8 9; do " WITH("100.rules:merge.rules") RANKS("64") "; done",
                   EACH_SHOWN_LINE},
        .turns = FEW),
    ROW("40,960 shapes under fold, against ten runs of 4,096", 80,
        .ours = {FOLDING PRINTER "write 40960.shapes 8 >folded && echo done >out", DONE},
        .theirs = {"for i in 0 1 2 3 4 5 6 7 8 9; do " FOLDING PRINTER
                   "write 4096.shapes 8; done >folded && echo done >out",
                   DONE}),
    ROW("ten times the shown lines, against ten runs", 320, .ours = {USUAL SHOW_BY_WRITE, SHOWN_LINES},
        .theirs = {"for i in 0 1 2 3 4 5 6 7 8 9; do " USUAL PRINTER "write shown.txt 32; done >out", SHOWN_LINES},
        .turns = FEW),
    ROW("a job that top watches, against one that it does not", 256,
        .ours = {USUAL SHOW_BY_WRITE
                 " & job=$!; until $TEST_COMMAND ps | grep -q \" $job \"; do sleep 0.01; done; "
                 "$TEST_COMMAND top $job --seconds 60 >table & top=$!; wait $job; wait $top; grep -q INFO table",
                 SHOWN_LINES},
        .theirs = {USUAL SHOW_BY_WRITE, SHOWN_LINES}, .turns = FEW),
    ROW("floor: a hook that passes writes on, to /dev/null", 128,
        AGAINST_ALONE("LD_PRELOAD=$BENCH_DIR/libpass.so ", HIDE_BY_WRITE("hidden.txt", ""), EMPTY)),
    ROW("from= asked of every shown line, against no such rule", 16,
        .ours = {WITH("100.rules:from.rules") SHOW_BY_WRITE, SHOWN_LINES},
        .theirs = {USUAL SHOW_BY_WRITE, SHOWN_LINES}),
    ROW("hidden lines from two threads, against one", 256,
        .ours = {COUNTING USUAL HIDE_BY_WRITE("hidden.txt", "2"), ALL_COUNTED},
        .theirs = {COUNTING USUAL HIDE_BY_WRITE("hidden.txt", "1"), ALL_COUNTED}),
    ROW("64 processes on one limit, against one", 1024,
        .ours = {COUNTING WITH("once.rules") PRINTER "write hidden.txt $N 1 64 >first 2>out", ALL_BUT_ONE_COUNTED},
        .theirs = {COUNTING WITH("once.rules") PRINTER "write hidden.txt $N 1 1 >first 2>out", ALL_BUT_ONE_COUNTED}),
};

/* Instructions are counted for a command that prints $N rounds, with these settings and without. */
static const struct count {
    const char *name;
    const char *settings;
    struct side side;
} counts[] = {
    {"shown by one write, the words varying", DEFAULT_PACK, {SHOW_BY_WRITE, SHOWN_LINES}},
    {"hidden: Kineto's line, in a flood", COUNTING DEFAULT_PACK, {HIDE_BY_WRITE("kineto.txt", ""), ALL_COUNTED}},
    {"shown by std::cerr in 11 pieces", DEFAULT_PACK, {PRINTER "pieces shown.txt $N 2>out", SHOWN_LINES}},
    {"shown by buffered printf", DEFAULT_PACK, {PRINTER "printf shown.txt $N >out", SHOWN_LINES}},
    {"shown under --auto, the words varying", AUTO DEFAULT_PACK, {SHOW_BY_WRITE, SHOWN_LINES}},
    {"shown under --auto, only the digits varying",
     AUTO DEFAULT_PACK,
     {PRINTER "write flood.txt $N >out && echo done >out", DONE}},
    {"a warning that --auto folds and keeps", AUTO DEFAULT_PACK, {WARN_BY_WRITE, FOLDED}},
};

static const char setup[] =
    "$BENCH_DIR/corpus && sed 's/\\\\d/[0-9]/g' 100.patterns >100.extended && "
    "echo 'redirect *' >redirect.rules && echo 'drop * from=libabsent.so' >from.rules && echo 'merge *' >merge.rules "
    "&& "
    "echo 'keep \"^[0-9]+ [0-9]+$\"' >figures.rules && "
    "echo 'fold 3 *' >fold.rules && echo 'once INFO' >once.rules && "
    "for i in $(seq 240); do cat mixed.txt; done >big.log && "
    "for n in 4096 40960; do seq $n | tr 0-9 g-p | sed 's/$/ is a message of its own/' >$n.shapes; done";

#endif
