/* decimal.h: an integer's digits, without the cost of printf. */
#pragma once

#include <stdint.h>

#include "common/base/slice.h"

struct decimal {
    char digits[sizeof "-9223372036854775808"];
};

/* The result points into `room`. */
static inline struct slice decimal_spell(struct decimal *room, int64_t number)
{
    char *end = room->digits + sizeof room->digits, *at = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    return (struct slice){at, end - at};
}

/* The result lives to the end of the enclosing block. */
#define DECIMAL(number) decimal_spell(&(struct decimal){{0}}, (int64_t)(number))
