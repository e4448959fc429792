#include "common/base/problem.h"

#include "common/base/slice.h"
#include "common/base/utf8.h"

bool problem_set(struct problem *problem, const char *code, const char *format, ...)
{
    struct problem made; /* the arguments may point into `problem` */
    g_strlcpy(made.code, code, sizeof made.code);

    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);

    utf8_mend(made.message);
    *problem = made;
    return false;
}
