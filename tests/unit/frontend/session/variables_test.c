#include "frontend/session/variables.h"

#include "tests/unit/support/chunks.h"

/* What SHOW gives after the SET, or its SQLSTATE. */
static void expect_set(const char *name, const char *value, const char *expected) {
    AUTO(variables_fini) Variables variables = {0};
    VariableId id;
    AUTO(error_free) Error *error = variable_find(name, &id);
    if (!error) error = variables_set(&variables, id, value);
    const char *outcome = error ? error->sqlstate : variables_get(&variables, id);
    cr_expect_str_eq(outcome, expected, "%s = %s gives %s", name, value, outcome);
}

Test(variables, each_accepts_its_initial_value_as_it_is) {
    for (const Variable *variable = variable_registry; variable->name; variable++)
        expect_set(variable->name, variable->initial,
                   variable->accept ? variable->initial : SQLSTATE_CANT_CHANGE_RUNTIME_PARAM);
}

Test(variables, values_are_shown_in_one_form) {
    expect_set("TIMEZONE", "europe/berlin", "Europe/Berlin");
    expect_set("client_encoding", "'utf-8'", "UTF8");
    expect_set("datestyle", "iso", "ISO, MDY");
    expect_set("statement_timeout", "120000", "2min");
    expect_set("statement_timeout", "1.5 s", "1500ms");
    expect_set("row_security", "0", "off");
    expect_set("rw_implicit_flush", "on", "true");
}

Test(variables, bad_names_and_values_are_refused) {
    expect_set("rw_timezone", "UTC", SQLSTATE_UNDEFINED_OBJECT);
    expect_set("timezone", "Mars/Olympus", SQLSTATE_INVALID_PARAMETER_VALUE);
    expect_set("statement_timeout", "-1", SQLSTATE_INVALID_PARAMETER_VALUE);
    expect_set("statement_timeout", "nan", SQLSTATE_INVALID_PARAMETER_VALUE);
    expect_set("implicit_flush", "maybe", SQLSTATE_INVALID_PARAMETER_VALUE);
}

Test(variables, a_value_that_is_not_honoured_is_refused) {
    expect_set("client_encoding", "LATIN1", SQLSTATE_FEATURE_NOT_SUPPORTED);
    expect_set("datestyle", "German", SQLSTATE_FEATURE_NOT_SUPPORTED);
    expect_set("search_path", "elsewhere", SQLSTATE_FEATURE_NOT_SUPPORTED);
    expect_set("standard_conforming_strings", "off", SQLSTATE_FEATURE_NOT_SUPPORTED);
    expect_set("upsert_dml", "true", SQLSTATE_FEATURE_NOT_SUPPORTED);
    expect_set("transaction_isolation", "serializable", SQLSTATE_FEATURE_NOT_SUPPORTED);
}
