/* FOR SYSTEM_TIME AS OF a time. */
#include "frontend/binder/binding.h"

#include <inttypes.h>

/* A number is Unix seconds, and a time without a zone is in the session's. */
static Error *bind_moment(Binder *binder, const Ast *ast, Expr **out) {
    static const char clause[] = "FOR SYSTEM_TIME AS OF";
    TRY(bind_expr(binder, &(Clause){clause}, ast, out));
    const Type *type = (*out)->type;
    if (type && (type == &type_double || cast_exists(type, &type_double, CAST_IMPLICIT))) {
        TRY(build_call(binder, ast->position, "to_timestamp", EXPRS(binder, *out), out));
    } else if (type && type != &type_timestamptz &&
               !cast_exists(type, &type_timestamptz, CAST_EXPLICIT)) {
        return error_hint(
            error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH,
                     "argument of %s must be a time, not type %s", clause, type->name),
            "Give Unix seconds, a timestamp, or an expression such as now() - INTERVAL '1 hour'.");
    }
    TRY(coerce(binder, ast->position, &type_timestamptz, CAST_EXPLICIT, out));
    return evaluate(binder, clause, ast->position, out);
}

static Error *version_not_found(const Binder *binder, const Pb__Relation *relation, int position,
                                int64_t time, int64_t earliest) {
    const BindContext *context = binder->context;
    AUTO(buf_fini) Buf range = {0};
    type_timestamptz.format(&earliest, binder->zone, &range);
    buf_append_str(&range, STR(" to "));
    type_timestamptz.format(&context->eval.now, binder->zone, &range);
    Error *error =
        error_at(position, SQLSTATE_SNAPSHOT_TOO_OLD,
                 "time travel: version not found for epoch %" PRId64 "; \"%s\" can be read from %s",
                 time, relation->name, buf_cstring(&range));
    const Pb__Parameter *retention =
        catalog_find_parameter(context->catalog, "time_travel_retention_ms");
    if (retention && !retention->value)
        return error_hint(error, "Time travel is off. Turn it on with ALTER SYSTEM SET "
                                 "time_travel_retention_ms = 86400000.");
    if (earliest == relation->created_epoch)
        return error_detail(error, "The %s did not exist before then.",
                            relation_kind_name(relation->kind));
    return error_hint(error,
                      "The parameter time_travel_retention_ms sets how long history is kept.");
}

Error *bind_as_of(Binder *binder, const Pb__Relation *relation, const Ast *ast, int64_t *out) {
    if (binder->is_stored) {
        return error_hint(
            error_unsupported(ast->position, "time travel in a view or sink"),
            "To look each row up as it arrives, join FOR SYSTEM_TIME AS OF PROCTIME().");
    }
    if (relation->kind == PB__RELATION__KIND__SOURCE)
        return error_at(ast->position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "source \"%s\" stores no rows, so it has no history", relation->name);
    Expr *moment;
    TRY(bind_moment(binder, ast, &moment));
    const BindContext *context = binder->context;
    Reads *reads = binder->reads;
    reads->uses_now = true;
    *out = 0;
    if (context->describes) return NULL;
    if (moment->is_null)
        return error_at(ast->position, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                        "the time of FOR SYSTEM_TIME AS OF must not be null");

    int64_t time = moment->value.i64,
            earliest = MAX(context->history_horizon, relation->created_epoch);
    if (time >= context->eval.now) return NULL;
    if (time < earliest) return version_not_found(binder, relation, ast->position, time, earliest);
    reads->oldest_as_of = reads->oldest_as_of ? MIN(reads->oldest_as_of, time) : time;
    reads->newest_as_of = MAX(reads->newest_as_of, time);
    *out = time;
    return NULL;
}
