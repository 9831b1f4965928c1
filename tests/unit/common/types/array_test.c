#include "common/types/array.h"
#include "tests/unit/support/chunks.h"

static Str parsed(const Type *element, const char *text) {
    Str value;
    REQUIRE(array_type_of(element)->parse(str_of(text), NULL, &value));
    return value;
}

Test(array, stored_form_is_as_documented) {
    cr_expect(str_equal(parsed(&type_smallint, "{1,NULL,-1}"), STR("\1\x80\1\2\1\x7f\xff\0")));
    cr_expect(str_equal(parsed(&type_bytea, "{\\\\x000102,\"\"}"), STR("\1\1\1\1\2\2\0\1\0\0")));
    cr_expect(str_equal(parsed(&type_real, "{-0}"), STR("\1\x80\0\0\0\3\0\0\0\x80\0")));
}

Test(array, types_are_named_after_their_elements) {
    for (Pb__TypeId id = 1; type_by_id(id); id++) {
        const Type *element = type_by_id(id), *type = array_type_of(element);
        AUTO(mem_free) char *name = mem_printf("%s[]", element->name);
        cr_expect_str_eq(type->name, name);
        cr_expect(type->element == element);
        cr_expect(type_by_id(type->id) == type && type_by_oid(type->oid) == type);
    }
}

/* What PostgreSQL's array_send gives for '{7,NULL}'::smallint[]. */
#define SENT "\0\0\0\1\0\0\0\1\0\0\0\x15\0\0\0\2\0\0\0\1\0\0\0\2\0\7\xff\xff\xff\xff"

Test(array, binary_form_is_that_of_postgres) {
    const Type *type = array_type_of(&type_smallint);
    AUTO(buf_fini) Buf sent = {0};
    Str value;
    REQUIRE(type->receive(STR(SENT), &value));
    type->send(&value, &sent);
    cr_expect(str_equal(buf_str(&sent), STR(SENT)));
    for (size_t length = 0; length < sent.length; length++) {
        AUTO(error_free) Error *error = type->receive((Str){SENT, length}, &value);
        cr_expect(error && error_is(error, SQLSTATE_INVALID_BINARY_REPRESENTATION));
    }
    AUTO(error_free) Error *error = array_type_of(&type_integer)->receive(STR(SENT), &value);
    cr_expect(error && error_is(error, SQLSTATE_DATATYPE_MISMATCH));
}
