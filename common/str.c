#include "common/str.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <unicode/ustring.h>

bool str_equal_ignoring_case(Str a, Str b) {
    if (a.length != b.length) return false;
    for (size_t i = 0; i < a.length; i++)
        if (tolower((unsigned char)a.data[i]) != tolower((unsigned char)b.data[i])) return false;
    return true;
}

Str str_trim(Str str) {
    while (str.length && isspace((unsigned char)str.data[0])) str = str_skip(str, 1);
    while (str.length && isspace((unsigned char)str.data[str.length - 1])) str.length--;
    return str;
}

bool str_is_text(Str str) {
    if (!str.length) return true;
    if (str.length > INT32_MAX || memchr(str.data, 0, str.length)) return false;
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(NULL, 0, NULL, str.data, (int32_t)str.length, &status);
    return status != U_INVALID_CHAR_FOUND;
}

void buf_grow(Buf *buf, size_t more_bytes) {
    buf->capacity = MAX(buf->length + more_bytes + 64, buf->capacity * 2);
    buf->data = mem_resize(buf->data, buf->capacity);
}

void buf_fini(Buf *buf) {
    mem_free(buf->data);
    *buf = (Buf){0};
}

void buf_printf(Buf *buf, const char *format, ...) {
    for (size_t needed = 32;;) {
        if (buf->capacity - buf->length <= needed) buf_grow(buf, needed);
        size_t room = buf->capacity - buf->length;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buf->data + buf->length, room, format, arguments);
        va_end(arguments);
        CHECK(length >= 0);
        needed = length;
        if (needed >= room) continue;
        buf->length += needed;
        return;
    }
}

const char *buf_cstring(Buf *buf) {
    buf_append_byte(buf, 0);
    buf->length--;
    return buf->data;
}
