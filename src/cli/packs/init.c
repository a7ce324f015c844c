/* quietlog init: writes a starter rules file. */
#include <errno.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "sys/files.h"

static const struct ql_syntax syntax = {
    .command = "init",
    .usage = "[FILE]",
    .description = "Writes ./quietlog.rules, a starter rules file with commented examples. quietlog uses that file\n"
                   "for programs started in this directory. With FILE, writes there instead; with -, to stdout.\n"
                   "An existing file is never overwritten.\n",
    .examples = "quietlog init\n"
                "quietlog init ~/.config/quietlog/rules   # for directories without a quietlog.rules\n",
};

static const char starter[] =
    "# Rules for quietlog. Edits take effect in running programs; `quietlog check` tests this file.\n"
    "# A rule is ACTION [AMOUNT] \"PATTERN\" [OPTION...]. Apart from keep and copy, the first that matches decides.\n"
    "\n"
    "# drop     \"Completed Stage: \\w+\"              # hide\n"
    "# drop     \"[Warning] No further\" literal      # plain text, not a regular expression\n"
    "# once     \"is deprecated\"                     # show only the first\n"
    "# limit    5/10s \"retrying\"                    # show five in ten seconds\n"
    "# every    100 \"^step \\d+\"                     # show one in a hundred\n"
    "# redirect \"^DEBUG\"                            # move to the printing thread's log file\n"
    "# copy     * level>=warning                    # also write to summary.log\n"
    "# keep     \"NaN\"                               # show, whatever other rules say\n"
    "# expect   shown \"loss is NaN\"                 # an example, for `quietlog check`\n"
    "\n"
    "# The known noise of common libraries. `quietlog packs` lists the other packs.\n"
    "use default\n";

/* Returns 0 or -errno. */
static int create(const char *path)
{
    ql_make_parents(path);
    int fd = ql_open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0)
        return fd;
    int result = ql_write_nosignal(fd, QL_SPAN(starter));
    if (close(fd) != 0 && result == 0)
        result = -errno;
    if (result < 0)
        unlink(path);
    return result;
}

int ql_init_command(char **arguments)
{
    struct ql_options options = ql_options_of(&syntax, arguments);
    ql_options_next(&options);
    if (options.operand_count > 1)
        ql_usage_error(syntax.command, "unexpected argument \"%s\"; init writes one file", options.operands[1]);
    const char *path = options.operand_count ? options.operands[0] : "quietlog.rules";
    if (strcmp(path, "-") == 0) {
        fputs(starter, stdout);
        return 0;
    }
    int result = create(path);
    if (result == -EEXIST)
        ql_error("%s already exists and was not changed; `quietlog init -` prints the starter file", path);
    else if (result < 0)
        ql_error("cannot write %s: %s", path, strerror(-result));
    else
        printf("wrote %s\n", path);
    return result < 0 ? QL_EXIT_FAILURE : 0;
}
