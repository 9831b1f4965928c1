/* Reads dates and times as people and programs write them. */
#pragma once

#include "common/types/type.h"

typedef struct DateTimeText {
    int32_t date;         // may be infinite; 0 if a time has none
    int64_t time;         // up to a whole day
    const TimeZone *zone; // if one is named
    bool has_offset;
    int32_t offset_seconds;
} DateTimeText;

/* `type` is what the text is meant to be: a time needs a time of day, the others a date. */
MUST_USE Error *datetime_read(const Type *type, Str text, DateTimeText *out);

MAKES_ERROR Error *error_field_out_of_range(Str text);

/* Takes "+02", "-0330" or "+05:30:15". */
bool take_utc_offset(Str *rest, int32_t *seconds);
/* "+05:30", with seconds only if there are any. */
void put_utc_offset(Buf *out, int32_t seconds);
