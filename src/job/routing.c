#include "job/routing.h"

#include "base/text.h"
#include "job/environment.h"
#include "reading/label.h"

enum { LABEL_BYTES = 256 };

static bool is_one_of(ql_span word, const char *list)
{
    return ql_span_in_list(word, ql_span_of(list), ' ');
}

struct option {
    ql_span name;  /* without its dashes */
    ql_span value; /* the next argument, unless `=` gives one */
};

static struct option option_at(const char *const *argument)
{
    size_t dashes = strspn(*argument, "-");
    ql_span rest = ql_span_of(dashes ? *argument + dashes : "");
    ql_span name = ql_span_split(&rest, '=');
    return (struct option){name, rest.length ? rest : ql_span_of(argument[1])};
}

static bool may_take_value(ql_span option)
{
    return ql_span_starts(option, "-") && ql_span_find_byte(option, '=') == QL_NOT_FOUND &&
           !ql_is_digit(option.bytes[option.length - 1]);
}

/* The launcher's arguments end at the first word that cannot be an option's value. --mca and -genv take two. */
static bool is_launcher_argument(const char *const *argument, const char *const *arguments)
{
    ql_span earlier = ql_span_of(argument - arguments > 2 ? argument[-2] : NULL);
    bool is_second_value = may_take_value(earlier) && (ql_span_ends(earlier, "mca") || ql_span_ends(earlier, "env"));
    return *argument && (**argument == '-' || may_take_value(ql_span_of(argument[-1])) || is_second_value);
}

/* Slurm's %t or %3t, Hydra's %r and %g, Flux's {{task.id}}, and Open MPI's dir=NAME or file=NAME. */
static bool names_file_per_rank(ql_span name)
{
    for (ql_span rest = name; ql_span_split(&rest, '%'), rest.length;) {
        uint64_t width;
        ql_span_take_number(&rest, &width);
        if (is_one_of(ql_span_first(rest, 1), "t r g"))
            return true;
    }
    return ql_span_contains(name, "{{") || ql_span_contains(name, "=");
}

static void send_to_file(struct ql_routing *routing, bool is_per_rank)
{
    if (routing->target != QL_TO_FILE_PER_RANK)
        routing->target = is_per_rank ? QL_TO_FILE_PER_RANK : QL_TO_ONE_FILE;
}

/* Open MPI 5's --output takes a list of words, where other launchers' takes a file. */
static void parse_output_list(struct ql_routing *routing, ql_span list)
{
    while (list.length) {
        ql_span word = ql_span_split(&list, ',');
        if (ql_span_contains(word, "="))
            send_to_file(routing, true);
        else if (ql_span_is_nocase(ql_span_first(word, 3), "tag") || ql_span_is_nocase(word, "rank"))
            routing->labels_lines = true;
    }
}

/* srun's one-letter options may share a dash, and the last one's value may follow at once, as in -ulofile. */
static void parse_srun_short_options(struct ql_routing *routing, const char *const *argument)
{
    const char *letter = *argument + 1;
    for (; *letter && strchr("EHOQXZlsuv", *letter); letter++)
        routing->labels_lines |= *letter == 'l';
    if (*letter == 'o' || *letter == 'e')
        send_to_file(routing, names_file_per_rank(ql_span_of(letter[1] ? letter + 1 : argument[1])));
}

static void parse_srun_variables(struct ql_routing *routing, const char *const *environment)
{
    for (ql_span names = QL_SPAN("SLURM_STDOUTMODE SLURM_STDERRMODE SRUN_OUTPUT SRUN_ERROR"); names.length;) {
        ql_span file = ql_span_of(ql_env_find(environment, ql_span_split(&names, ' ')));
        if (file.length)
            send_to_file(routing, names_file_per_rank(file));
    }
    const char *labels = ql_env_find(environment, QL_SPAN("SLURM_LABELIO"));
    routing->labels_lines = labels && strcmp(labels, "0") != 0;
}

/* Missing a label only leaves merging to the ranks. Missing a file loses lines, so unclear options count as files. */
struct ql_routing ql_routing_of(const char *const *arguments, const char *const *environment)
{
    struct ql_routing routing = {0};
    ql_span program = ql_span_base_name(ql_span_of(arguments[0]));
    bool is_srun = ql_span_is(program, "srun");
    if (is_srun)
        parse_srun_variables(&routing, environment);
    if (ql_variable(environment, "OMPI_MCA_orte_output_filename").length)
        send_to_file(&routing, true);
    for (const char *const *argument = arguments + 1; is_launcher_argument(argument, arguments); argument++) {
        struct option option = option_at(argument);
        if (is_srun && strspn(*argument, "-") == 1)
            parse_srun_short_options(&routing, argument);
        else if (is_one_of(option.name, "l label label-io tag-output prepend-rank"))
            routing.labels_lines = true;
        else if (ql_span_is(option.name, "output") && !is_srun && !ql_span_is(program, "run"))
            parse_output_list(&routing, option.value);
        else if (ql_span_starts(option.name, "out") || ql_span_starts(option.name, "err"))
            send_to_file(&routing, ql_span_starts(option.name, "output-") || names_file_per_rank(option.value));
    }
    return routing;
}

/* torchrun takes each option with hyphens or underscores, or else from a variable. */
static ql_span torchrun_option(const char *const *arguments, const char *const *environment, const char *names,
                               const char *variable)
{
    for (; *arguments; arguments++)
        if (ql_span_starts(ql_span_of(*arguments), "--") && is_one_of(option_at(arguments).name, names))
            return option_at(arguments).value;
    return ql_variable(environment, variable);
}

/* Consumes $name or ${name}, as in Python's string.Template. Returns false for other text. */
static bool take_field(ql_span *rest, const char *name)
{
    bool has_braces = ql_span_starts(*rest, "${");
    if (ql_span_at(*rest, 0) != '$' || !ql_span_starts(ql_span_from(*rest, 1U + has_braces), name))
        return false;
    *rest = ql_span_from(*rest, 1 + strlen(name) + (has_braces ? 2 : 0));
    return true;
}

const char *ql_torchrun_label(const char *const *arguments, const char *const *environment, const char *host,
                              struct ql_arena *arena)
{
    ql_span role = torchrun_option(arguments, environment, "role", "PET_ROLE");
    ql_span rest = torchrun_option(arguments, environment, "log-line-prefix-template log_line_prefix_template",
                                   "PET_LOG_LINE_PREFIX_TEMPLATE");
    rest = rest.length ? rest : ql_variable(environment, "TORCHELASTIC_LOG_LINE_PREFIX_TEMPLATE");
    if (!role.length && !rest.length)
        return NULL;
    char buffer[LABEL_BYTES];
    struct ql_text label = QL_TEXT(buffer);
    for (rest = rest.length ? rest : QL_SPAN("[$role_name$local_rank]:"); rest.length;) {
        if (take_field(&rest, "role_name")) {
            ql_text_add(&label, role.length ? role : QL_SPAN("default"));
        } else if (take_field(&rest, "hostname")) {
            ql_text_add(&label, ql_span_of(host));
        } else if (take_field(&rest, "rank") || take_field(&rest, "local_rank")) {
            ql_text_add_char(&label, QL_RANK_IN_FORM);
        } else {
            ql_text_add_char(&label, rest.bytes[0]);
            rest = ql_span_from(rest, ql_span_starts(rest, "$$") ? 2 : 1);
        }
    }
    return ql_arena_copy(arena, ql_text_span(&label));
}
