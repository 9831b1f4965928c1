#include "common/functions/kernel.h"

Error *call_fail(const Call *call, size_t row, Error *error) {
    if (!call->context->on_failure) return error;
    call->context->on_failure(call->context->owner, error);
    column_set_null(call->result, row);
    return NULL;
}

Error *error_string_too_long(void) {
    return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a string may have at most %d bytes",
                     VALUE_BYTES_MAX);
}

Error *error_float_range(const char *way) {
    return error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: %s", way);
}

Error *call_alloc(const Call *call, size_t bytes, char **out) {
    if (bytes > VALUE_BYTES_MAX) return error_string_too_long();
    *out = column_alloc(call->result, bytes);
    return NULL;
}

Error *call_copy(const Call *call, Str text, Str *out) {
    char *copy;
    TRY(call_alloc(call, text.length, &copy));
    *out = (Str){text.length ? memcpy(copy, text.data, text.length) : copy, text.length};
    return NULL;
}
