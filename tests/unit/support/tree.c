#include "unit/support/tree.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "sys/files.h"

static char root[PATH_MAX];

int tree_setup(void **state)
{
    (void)state;
    const char *temporary = getenv("TMPDIR");
    struct ql_text text = QL_TEXT(root);
    ql_text_format(&text, "%s/unit-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int tree_teardown(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *tree_path(const char *path)
{
    static char buffer[PATH_MAX];
    struct ql_text text = QL_TEXT(buffer);
    ql_text_format(&text, "%s%s", root, path);
    return buffer;
}

void tree_write(const char *path, const char *text)
{
    if (ql_make_parents(tree_path(path)) < 0 || ql_replace_file(tree_path(path), ql_span_of(text)) < 0)
        abort();
}
