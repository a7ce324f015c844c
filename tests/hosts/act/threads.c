/* Steps that repeat, wait, and run threads. */

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "act.h"
#include "quietlog.h"

enum { MAX_THREADS = 4096, CUE_COUNT = 8, THREAD_STACK_BYTES = 256 * 1024 };

static struct thread {
    pthread_t id;
    _Atomic long tid;
    struct block block;
} threads[MAX_THREADS];
static int thread_count;
static sem_t *cues; /* shared with forked children */

void prepare_cues(void)
{
    cues = mmap(NULL, CUE_COUNT * sizeof *cues, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(cues != MAP_FAILED);
    for (int i = 0; i < CUE_COUNT; i++)
        sem_init(&cues[i], 1, 0);
}

static void do_repeat(struct step *step)
{
    long rounds = take_word(step, "forever") ? LONG_MAX : take_number(step);
    for (step->block.round = 0; step->block.round < rounds; step->block.round++)
        play(step->block);
}

static void *play_in_thread(void *argument)
{
    struct thread *self = argument;
    self->tid = syscall(SYS_gettid);
    play(self->block);
    return NULL;
}

/* C11's threads do not come through the symbol pthread_create. */
static int start_thread(struct thread *thread, const pthread_attr_t *attributes, bool is_c11)
{
    if (!is_c11)
        return pthread_create(&thread->id, attributes, play_in_thread, thread);
    int (*create)(pthread_t *, void *(*)(void *), void *) = newer_function("thrd_create");
    return create(&thread->id, play_in_thread, thread);
}

static void do_settle(struct step *step)
{
    char path[64];
    char stat[256] = "";
    (void)step;
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", (long)threads[thread_count - 1].tid);
    for (; !strstr(stat, ") S "); nap_us(1000)) {
        int fd = open(path, O_RDONLY);
        CHECK(fd >= 0 && read(fd, stat, sizeof stat - 1) > 0 && !close(fd));
    }
}

static void play_at_thread_end(void *block)
{
    play(*(struct block *)block);
}

static void do_destructor(struct step *step)
{
    static __thread struct block block;
    pthread_key_t key;
    block = step->block;
    CHECK(!pthread_key_create(&key, play_at_thread_end) && !pthread_setspecific(key, &block));
}

static void do_threads(struct step *step)
{
    int count = take_number(step);
    bool is_c11 = take_word(step, "c11");
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(
        !pthread_attr_setstacksize(&attributes, take_word(step, "smallest") ? PTHREAD_STACK_MIN : THREAD_STACK_BYTES));
    for (int i = 0; i < count; i++, thread_count++) {
        CHECK(thread_count < MAX_THREADS);
        threads[thread_count].block = (struct block){step->block.steps, step->block.round, i};
        CHECK(!start_thread(&threads[thread_count], &attributes, is_c11));
    }
}

static void do_join(struct step *step)
{
    bool cancels = take_word(step, "cancelled");
    while (thread_count) {
        void *result;
        pthread_t thread = threads[--thread_count].id;
        CHECK(!cancels || !pthread_cancel(thread));
        CHECK(!pthread_join(thread, &result) && result == (cancels ? PTHREAD_CANCELED : NULL));
    }
}

static void do_pthread_exit(struct step *step)
{
    (void)step;
    pthread_exit(NULL);
}

static void do_name(struct step *step)
{
    CHECK(!prctl(PR_SET_NAME, step->text));
}

static void do_cue(struct step *step)
{
    CHECK(!sem_post(&cues[take_number(step)]));
}

static void do_await(struct step *step)
{
    for (sem_t *cue = &cues[take_number(step)]; sem_wait(cue);)
        CHECK(errno == EINTR);
}

static void do_until(struct step *step)
{
    bool spins = take_word(step, "spinning");
    while (access(step->text, F_OK))
        if (!spins)
            nap_us(2000);
}

static void do_sleep(struct step *step)
{
    if (take_word(step, "forever"))
        for (;;)
            pause();
    CHECK(usleep((useconds_t)take_number(step) * 1000) == 0);
}

static void do_api(struct step *step)
{
    __typeof__(quietlog_name_thread) *name_thread = dlsym(RTLD_DEFAULT, "quietlog_name_thread");
    __typeof__(quietlog_flush) *flush = dlsym(RTLD_DEFAULT, "quietlog_flush");
    __typeof__(quietlog_version) *version = dlsym(RTLD_DEFAULT, "quietlog_version");
    CHECK(name_thread && flush && version);
    if (take_word(step, "name"))
        name_thread(step->length ? step->text : NULL);
    else if (take_word(step, "flush"))
        flush();
    else
        puts(version());
}

const struct verb thread_verbs[] = {
    {"repeat", do_repeat},         /* COUNT|forever { */
    {"threads", do_threads},       /* COUNT [c11|smallest] { */
    {"join", do_join},             /* [cancelled]  */
    {"settle", do_settle},         /* waits until the newest thread, which has given a cue, sleeps */
    {"destructor", do_destructor}, /* {: as this thread ends */
    {"pthread_exit", do_pthread_exit},
    {"name", do_name},   /* NAME: of this thread */
    {"cue", do_cue},     /* NUMBER: lets one `await` go on */
    {"await", do_await}, /* NUMBER */
    {"until", do_until}, /* [spinning] PATH: waits for it to exist */
    {"sleep", do_sleep}, /* MILLISECONDS|forever: a timed one must not be interrupted */
    {"api", do_api},     /* name [NAME] | flush | version */
    {0},
};
