#include "frontend/session/variables.h"

#include "common/version.h"
#include "frontend/binder/binder.h"

#include <stdlib.h>
#include <strings.h>

static Error *invalid(const Variable *variable, const char *value) {
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value for parameter \"%s\": \"%s\"",
                     variable->name, value);
}

static Error *unsupported(const Variable *variable, const char *value) {
    return error_hint(error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "value \"%s\" of parameter \"%s\" is not supported", value,
                                variable->name),
                      "%s", variable->doc);
}

/* Takes the next item off a list, without the blanks around it. */
static Str take_item(Str *list, char separator) {
    const char *end = memchr(list->data, separator, list->length);
    Str item = {list->data, end ? (size_t)(end - list->data) : list->length};
    *list = str_skip(*list, item.length + (end != NULL));
    return str_trim(item);
}

/* The word as the choices spell it; empty if it is not among them. */
static Str find_choice(const char *choices, Str word) {
    for (Str rest = str_of(choices); rest.length;) {
        Str choice = take_item(&rest, '|');
        if (str_equal_ignoring_case(choice, word)) return choice;
    }
    return STR("");
}

static Error *any_text(UNUSED const Variable *variable, const char *value, Buf *out) {
    buf_append_str(out, str_of(value));
    return NULL;
}

static Error *any_choice(const Variable *variable, const char *value, Buf *out) {
    buf_append_str(out, find_choice(variable->choices, str_of(value)));
    if (out->length) return NULL;
    return error_hint(invalid(variable, value), "The choices are %s.", variable->choices);
}

/* For a variable that has more choices in PostgreSQL. */
static Error *supported_choice(const Variable *variable, const char *value, Buf *out) {
    buf_append_str(out, find_choice(variable->choices, str_of(value)));
    return out->length ? NULL : unsupported(variable, value);
}

static Error *any_switch(const Variable *variable, const char *value, Buf *out) {
    bool is_on;
    AUTO(error_free) Error *error = type_boolean.parse(str_of(value), NULL, &is_on);
    if (error) return error_hint(invalid(variable, value), "It is either on or off.");
    if (variable->is_risingwave) return any_text(variable, is_on ? "true" : "false", out);
    return any_text(variable, is_on ? "on" : "off", out);
}

static Error *fixed_switch(const Variable *variable, const char *value, Buf *out) {
    TRY(any_switch(variable, value, out));
    return strcmp(buf_cstring(out), variable->initial) == 0 ? NULL : unsupported(variable, value);
}

static const struct {
    const char *name;
    int64_t ms;
} duration_units[] = {{"", 1},        {"ms", 1},      {"s", 1000},
                      {"min", 60000}, {"h", 3600000}, {"d", 86400000}};

/* Negative if the text is no duration. */
static int64_t parse_duration_ms(const char *text) {
    char *end;
    double count = strtod(text, &end);
    for (size_t i = 0; end != text && i < COUNT_OF(duration_units); i++) {
        if (!str_equal(str_trim(str_of(end)), str_of(duration_units[i].name))) continue;
        double ms = count * (double)duration_units[i].ms;
        return ms >= 0 && ms <= INT32_MAX ? (int64_t)__builtin_ceil(ms) : -1;
    }
    return -1;
}

static Error *any_duration(const Variable *variable, const char *value, Buf *out) {
    int64_t ms = parse_duration_ms(value);
    if (ms < 0)
        return error_hint(invalid(variable, value),
                          "Give milliseconds, or a number with ms, s, min, h or d, up to 24 days.");
    size_t unit = ms ? COUNT_OF(duration_units) - 1 : 0;
    while (ms % duration_units[unit].ms) unit--;
    buf_printf(out, "%ld%s", ms / duration_units[unit].ms, duration_units[unit].name);
    return NULL;
}

static Error *zone_name(const Variable *variable, const char *value, Buf *out) {
    const TimeZone *zone;
    AUTO(error_free) Error *error = time_zone_find(str_of(value), &zone);
    if (error)
        return error_hint(invalid(variable, value), "Use a name such as UTC or Europe/Berlin.");
    return any_text(variable, time_zone_name(zone), out);
}

static Error *encoding_name(const Variable *variable, const char *value, Buf *out) {
    // Like PostgreSQL, look only at letters and digits: drivers send utf-8, and even 'utf-8'.
    AUTO(buf_fini) Buf name = {0};
    for (const char *at = value; *at; at++)
        if (!strchr("-_'\" ", *at)) buf_append_byte(&name, *at);
    if (find_choice("utf8|unicode", buf_str(&name)).length) return any_text(variable, "UTF8", out);
    // It asks for no conversion.
    if (find_choice("sqlascii", buf_str(&name)).length) return any_text(variable, "SQL_ASCII", out);
    return unsupported(variable, value);
}

/* The order of fields is kept but matters nowhere, since only ISO dates are read. */
static Error *date_style(const Variable *variable, const char *value, Buf *out) {
    Str order = STR("MDY");
    for (Str rest = str_of(value); rest.length;) {
        Str word = take_item(&rest, ',');
        if (str_equal_ignoring_case(word, STR("ISO"))) continue;
        order = find_choice("MDY|DMY|YMD", word);
        if (!order.length) return unsupported(variable, value);
    }
    buf_printf(out, "ISO, %.*s", STR_ARG(order));
    return NULL;
}

static Error *schema_list(const Variable *variable, const char *value, Buf *out) {
    for (Str rest = str_of(value); rest.length;)
        if (find_choice(SCHEMA_NAME "|\"" SCHEMA_NAME "\"", take_item(&rest, ',')).length)
            return any_text(variable, value, out);
    return unsupported(variable, value);
}

#define ISOLATION_LEVELS "repeatable read|read committed|read uncommitted"
#define ISOLATION_DOC "Transactions have snapshot isolation, which is not serializable."
#define NO_EFFECT "Accepted for RisingWave's scripts; has no effect."
#define IGNORED(name, initial, accept)                                                             \
    { name, initial, accept, NO_EFFECT, .is_risingwave = true }

const Variable variable_registry[] = {
    [VARIABLE_TIME_ZONE] = {"TimeZone", "UTC", zone_name,
                            "The zone in which times are read and shown.", .is_reported = true},
    [VARIABLE_STATEMENT_TIMEOUT] = {"statement_timeout", "0", any_duration,
                                    "Cancels a statement that takes longer; 0 for never."},
    [VARIABLE_LOCK_TIMEOUT] = {"lock_timeout", "0", any_duration,
                               "How long a refused statement is tried again; 0 for a minute."},
    [VARIABLE_CLIENT_MIN_MESSAGES] = {"client_min_messages", "notice", any_choice,
                                      "The least severe messages that are sent.",
                                      "debug5|debug4|debug3|debug2|debug1|debug|log|info|notice|"
                                      "warning|error"},
    [VARIABLE_DEFAULT_READ_ONLY] = {"default_transaction_read_only", "off", any_switch,
                                    "Whether statements and new transactions are read-only.",
                                    .is_reported = true},
    [VARIABLE_READ_ONLY] = {"transaction_read_only", "off", any_switch,
                            "Whether this transaction is read-only."},
    {"application_name", "", any_text, "The client's name for itself.", .is_reported = true},
    {"bytea_output", "hex", supported_choice, "Bytes are shown in hex.", "hex"},
    {"client_encoding", "UTF8", encoding_name, "Text is sent as UTF8.", .is_reported = true},
    {"DateStyle", "ISO, MDY", date_style, "Dates are in ISO form.", .is_reported = true},
    {"default_transaction_isolation", "repeatable read", supported_choice, ISOLATION_DOC,
     ISOLATION_LEVELS},
    {"extra_float_digits", "1", supported_choice,
     "Floats are shown in the shortest form that is exact, as with 1, 2 or 3.", "1|2|3"},
    {"idle_in_transaction_session_timeout", "0", supported_choice,
     "Idle transactions are never ended.", "0"},
    {"in_hot_standby", "off", NULL, "Every frontend takes writes.", .is_reported = true},
    {"integer_datetimes", "on", NULL, "Binary times are integers.", .is_reported = true},
    {"IntervalStyle", "postgres", supported_choice, "Intervals are shown in the postgres style.",
     "postgres", .is_reported = true},
    {"is_superuser", "on", NULL, "The one user may do everything.", .is_reported = true},
    {"max_identifier_length", "63", NULL, "The longest name that drivers should make up."},
    {"row_security", "on", any_switch, "Has no effect: there are no row policies."},
    {"search_path", "\"$user\", " SCHEMA_NAME, schema_list,
     "The path must include " SCHEMA_NAME ", the one schema for users' relations."},
    {"server_encoding", "UTF8", NULL, "Text is stored as UTF8.", .is_reported = true},
    {"server_version", POSTGRES_VERSION, NULL, "The PostgreSQL version that drivers should assume.",
     .is_reported = true},
    {"server_version_num", "130014", NULL, "server_version as a number."},
    {"session_authorization", "root", NULL, "The session's user.", .is_reported = true},
    {"standard_conforming_strings", "on", fixed_switch,
     "A backslash in a plain string is just a backslash.", .is_reported = true},
    {"synchronous_commit", "on", any_choice, "Has no effect: every commit is durable.",
     "on|off|true|false|local|remote_write|remote_apply"},
    {"transaction_isolation", "repeatable read", supported_choice, ISOLATION_DOC, ISOLATION_LEVELS},

    {"batch_expr_strict_mode", "true", fixed_switch, "An expression that fails ends its query.",
     .is_risingwave = true},
    {"database", DATABASE_NAME, supported_choice, "The one database is " DATABASE_NAME ".",
     DATABASE_NAME, .is_risingwave = true},
    {"upsert_dml", "false", fixed_switch, "INSERT and UPDATE have their usual meaning.",
     .is_risingwave = true},
    IGNORED("background_ddl", "false", any_switch),
    IGNORED("batch_enable_lookup_join", "true", any_switch),
    IGNORED("batch_enable_sort_agg", "true", any_switch),
    IGNORED("batch_parallelism", "0", any_text),
    IGNORED("dml_wait_persistence", "false", any_switch),
    IGNORED("enable_join_ordering", "true", any_switch),
    IGNORED("enable_share_plan", "true", any_switch),
    IGNORED("enable_two_phase_agg", "true", any_switch),
    IGNORED("force_split_distinct_agg", "false", any_switch),
    IGNORED("force_two_phase_agg", "false", any_switch),
    IGNORED("implicit_flush", "false", any_switch),
    IGNORED("query_mode", "auto", any_text),
    IGNORED("sink_decouple", "default", any_text),
    IGNORED("streaming_allow_jsonb_in_stream_key", "false", any_switch),
    IGNORED("streaming_enable_bushy_join", "true", any_switch),
    IGNORED("streaming_enable_delta_join", "false", any_switch),
    IGNORED("streaming_parallelism", "0", any_text),
    IGNORED("streaming_use_arrangement_backfill", "true", any_switch),
    IGNORED("streaming_use_snapshot_backfill", "false", any_switch),
    IGNORED("unsafe_enable_storage_retention_for_non_append_only_tables", "false", any_switch),
    IGNORED("visibility_mode", "default", any_text),
    {0},
};

enum { VARIABLE_COUNT = COUNT_OF(variable_registry) - 1 };
static_assert(VARIABLE_COUNT <= (int)VARIABLE_ID_LIMIT, "Variables has room for each");

Error *variable_find(const char *name, VariableId *out) {
    const char *unprefixed = strncasecmp(name, "rw_", 3) == 0 ? name + 3 : name;
    for (size_t id = 0; id < VARIABLE_COUNT; id++) {
        const Variable *variable = &variable_registry[id];
        if (strcasecmp(variable->name, variable->is_risingwave ? unprefixed : name) != 0) continue;
        *out = id;
        return NULL;
    }
    return error_hint(
        error_new(SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"", name),
        "SHOW ALL lists the session's variables, and SHOW PARAMETERS those of ALTER SYSTEM.");
}

void variables_fini(Variables *variables) {
    variables_copy(variables, &(Variables){0});
}

static void store(Variables *variables, VariableId id, const char *value) {
    mem_free(variables->values[id]);
    variables->values[id] = value ? mem_strdup(value) : NULL;
}

Error *variables_set(Variables *variables, VariableId id, const char *value) {
    const Variable *variable = &variable_registry[id];
    if (!variable->accept)
        return error_new(SQLSTATE_CANT_CHANGE_RUNTIME_PARAM, "parameter \"%s\" cannot be changed",
                         variable->name);
    AUTO(buf_fini) Buf shown = {0};
    TRY(variable->accept(variable, value, &shown));
    if (id == VARIABLE_TIME_ZONE) TRY(time_zone_find(buf_str(&shown), &variables->zone));
    store(variables, id, buf_cstring(&shown));
    return NULL;
}

void variables_copy_one(Variables *to, const Variables *from, VariableId id) {
    if (to->values[id] || from->values[id]) store(to, id, from->values[id]);
    if (id == VARIABLE_TIME_ZONE) to->zone = from->zone;
}

void variables_copy(Variables *to, const Variables *from) {
    for (size_t id = 0; id < VARIABLE_COUNT; id++) variables_copy_one(to, from, id);
}

const char *variables_get(const Variables *variables, VariableId id) {
    return variables->values[id] ? variables->values[id] : variable_registry[id].initial;
}

bool variables_is_on(const Variables *variables, VariableId id) {
    return strcmp(variables_get(variables, id), "on") == 0;
}

int64_t variables_duration_ms(const Variables *variables, VariableId id) {
    return variables->values[id] ? parse_duration_ms(variables->values[id]) : 0;
}

const TimeZone *variables_zone(const Variables *variables) {
    return variables->zone ? variables->zone : time_zone_utc();
}
