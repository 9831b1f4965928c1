#include "common/functions/type_name.h"

#include "common/functions/kernel.h"

/* Behind the offset, the precision is the upper half, and the scale the lowest 11 bits, signed. */
enum { MODIFIER_OFFSET = 4, PRECISION_SHIFT = 16, SCALE_MASK = 0x7ff, SCALE_SIGN = 0x400 };

int32_t type_modifier(int precision, int scale) {
    if (!precision) return -1;
    return (precision << PRECISION_SHIFT | (scale & SCALE_MASK)) + MODIFIER_OFFSET;
}

static Error *format_type(const Call *call, size_t row, Str *out) {
    const int32_t *oid = call_get(call, 0, row), *modifier = call_get(call, 1, row);
    if (!oid) {
        column_set_null(call->result, row);
        return NULL;
    }
    const Type *type = type_by_oid(*oid);
    *out = str_of(type ? type->name : *oid ? "???" : "-");
    if (type != &type_numeric || !modifier || *modifier < MODIFIER_OFFSET) return NULL;
    int32_t bits = *modifier - MODIFIER_OFFSET;
    AUTO(mem_free)
    char *name = mem_printf("%s(%d,%d)", type->name, bits >> PRECISION_SHIFT,
                            ((bits & SCALE_MASK) ^ SCALE_SIGN) - SCALE_SIGN);
    return call_copy(call, str_of(name), out);
}
ROW_KERNEL(format_type, Str)

const Function type_name_functions[] = {
    {"format_type", "(integer, integer) -> varchar", format_type_kernel, FUNCTION_TAKES_NULL,
     "The name of the type with this oid and modifier, as in `pg_attribute`."},
    {0},
};
