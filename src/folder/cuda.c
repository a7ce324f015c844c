#include "folder/cuda.h"

bool ql_next_cuda_library(ql_span *maps, struct ql_cuda_library *library)
{
    while (maps->length) {
        ql_span line = ql_span_split(maps, '\n');
        ql_span path = ql_span_from(line, ql_span_find_byte(line, '/'));
        if (ql_span_ends(path, " (deleted)"))
            path.length -= strlen(" (deleted)");
        ql_span file = ql_span_base_name(path);
        size_t suffix = ql_span_find(file, QL_SPAN(".so"));
        /* A copy bundled in a wheel has a hash in its name: libcudart-d0da41ae.so.11.0. */
        ql_span name = ql_span_first(file, ql_min(suffix, ql_span_find_byte(file, '-')));
        if (suffix != QL_NOT_FOUND &&
            ql_span_in_list(name, QL_SPAN("libcuda,libcudart,libcudnn,libcublas,libnccl"), ',')) {
            *library = (struct ql_cuda_library){path, name, ql_span_from(file, suffix + strlen(".so."))};
            return true;
        }
    }
    return false;
}
