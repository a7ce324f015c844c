#include "job/tools.h"

#include "job/shells.h"

bool ql_is_forwarding_program(ql_span program)
{
    return ql_span_in_list(program, QL_SPAN("tee cat tail grep less"), ' ');
}

bool ql_is_text_tool(const char *const *arguments)
{
    static const char tools[] =
        "head tac nl rev more most pager bat batcat sort uniq shuf cut paste join comm split csplit tr fold fmt pr "
        "column expand unexpand col iconv dos2unix unix2dos strings od xxd hexdump base64 wc sponge pv ts sed awk "
        "gawk mawk nawk egrep fgrep rg ag ack ugrep look diff diff3 sdiff colordiff cmp patch git hg svn jq yq xq mlr "
        "xsv xmllint envsubst tar cpio gzip gunzip pigz zcat zgrep zless zmore zdiff bzip2 bunzip2 bzcat bzgrep xz "
        "unxz xzcat xzgrep zstd unzstd zstdcat zstdgrep lz4 lz4cat unzip journalctl";
    ql_span program = ql_span_base_name(ql_span_of(arguments[0]));
    if (ql_is_shell(program) && ql_span_starts(ql_span_of(arguments[1]), "/"))
        program = ql_span_base_name(ql_span_of(arguments[1]));
    return ql_is_forwarding_program(program) || ql_span_in_list(program, QL_SPAN(tools), ' ');
}

bool ql_is_wrapper(ql_span program)
{
    return ql_span_in_list(program, QL_SPAN("env time timeout nice ionice nohup stdbuf taskset xargs find"), ' ');
}
