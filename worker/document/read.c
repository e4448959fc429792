#include "worker/document/read.h"

bool read_document(GBytes *file, G_GNUC_UNUSED int fd, G_GNUC_UNUSED const char *scratch,
                   G_GNUC_UNUSED const struct sandbox_limits *limits, struct document *document,
                   struct problem *problem)
{
    if (!document_is_plain(file))
        return problem_set(problem, "document_unsupported", "the file is not UTF-8 text");
    bool done = document_from_plain(document, file, problem);
    document->gaps = json_array();
    return done;
}
