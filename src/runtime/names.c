#include "runtime/names.h"

#include <sys/prctl.h>

#include "sys/kernel.h"

void ql_learn_thread_name(struct ql_lane *lane)
{
    char name[QL_THREAD_NAME_BYTES] = "";
    const struct ql_lane *own = ql_thread.lanes[0];
    if (own && own->has_given_name)
        memcpy(name, own->name, sizeof name);
    else
        QL_SYSCALL(prctl, PR_GET_NAME, name);
    if (strcmp(name, lane->name) != 0) {
        memcpy(lane->name, name, sizeof name);
        memset(lane->files, 0, sizeof lane->files);
    }
    lane->outlet.speaker.thread_name = ql_span_of(lane->name);
}

void ql_name_thread(const char *name)
{
    struct ql_lane *lane = ql_lane_enter();
    if (!lane)
        return;
    struct ql_text text = QL_TEXT(lane->name);
    ql_text_add(&text, ql_span_of(name));
    lane->has_given_name = text.length > 0;
    memset(lane->files, 0, sizeof lane->files);
    ql_lock_release(&lane->lock);
}
