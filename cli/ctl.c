#include "cli/ctl.h"

#include "cli/listing.h"
#include "cli/meta_client.h"
#include "common/params.h"

enum { ANSWER_TIMEOUT_SEC = 10, CHANGE_TIMEOUT_SEC = 600 };

typedef struct Request {
    const char *meta;
    const char *const *operands;
    const Pb__Status *status;
    json_t *rows;
} Request;

static void add_parameter(Request *request, ParamId id, int64_t value) {
    json_array_append_new(request->rows,
                          json_pack("{s:s, s:I, s:s}", "name", params[id].name, "value",
                                    (json_int_t)value, "description", params[id].doc));
}

static Error *list_parameters_named(Request *request, const char *name) {
    const Pb__Catalog *catalog = request->status->catalog;
    for (size_t i = 0; i < catalog->n_parameters; i++) {
        ParamId id;
        TRY(param_find(catalog->parameters[i]->name, &id));
        if (!name || strcmp(name, params[id].name) == 0)
            add_parameter(request, id, catalog->parameters[i]->value);
    }
    return NULL;
}

static Error *list_parameters(Request *request) {
    return list_parameters_named(request, NULL);
}

static Error *get_parameter(Request *request) {
    ParamId id;
    TRY(param_find(request->operands[0], &id));
    return list_parameters_named(request, params[id].name);
}

static Error *set_parameter(Request *request) {
    ParamId id;
    int64_t value;
    TRY(param_find(request->operands[0], &id));
    TRY(param_parse(id, request->operands[1], &value));
    Pb__SetParameter set = PB__SET_PARAMETER__INIT;
    set.name = (char *)request->operands[0];
    set.value = (char *)request->operands[1];
    AUTO(message_free) Message *reply = NULL;
    TRY(meta_ask(request->meta, ENVELOPE(set_parameter, SET_PARAMETER, &set), CHANGE_TIMEOUT_SEC,
                 &reply));
    add_parameter(request, id, value);
    return NULL;
}

static Error *list_nodes(Request *request) {
    for (size_t i = 0; i < request->status->n_nodes; i++) {
        const Pb__NodeStatus *node = request->status->nodes[i];
        json_t *row = json_pack("{s:s, s:s}", "role", node->role, "address", node->address);
        if (strcmp(node->role, "meta") == 0)
            json_object_set_new(row, "leader", json_boolean(node->leader));
        if (node->workers)
            json_object_update_new(row,
                                   json_pack("{s:s, s:i, s:i}", "state", node->state, "workers",
                                             node->workers, "vnodes", node->vnodes));
        json_array_append_new(request->rows, row);
    }
    return NULL;
}

static Error *list_jobs(Request *request) {
    static const char *const kinds[] = {"table", "materialized view", "source", "sink"};
    const Pb__Catalog *catalog = request->status->catalog;
    for (size_t i = 0; i < catalog->n_relations; i++) {
        const Pb__Relation *relation = catalog->relations[i];
        if (relation->kind == PB__RELATION__KIND__SOURCE ||
            (size_t)relation->kind >= COUNT_OF(kinds))
            continue;
        json_array_append_new(request->rows,
                              json_pack("{s:i, s:s, s:s, s:s}", "id", relation->id, "name",
                                        relation->name, "kind", kinds[relation->kind], "state",
                                        request->status->is_running ? "running" : "recovering"));
    }
    return NULL;
}

static Error *list_versions(Request *request) {
    const Pb__Version *version = request->status->version;
    for (size_t i = 0; i < version->n_shards; i++) {
        const Pb__Shard *shard = version->shards[i];
        uint64_t deltas = 0;
        for (size_t range = 0; range < shard->n_deltas; range++)
            deltas += shard->deltas[range]->count;
        json_array_append_new(
            request->rows,
            json_pack("{s:I, s:I, s:i, s:I, s:s?}", "epoch", (json_int_t)version->epoch,
                      "generation", (json_int_t)request->status->generation, "vnodes",
                      (int)shard->vnodes.len, "deltas", (json_int_t)deltas, "base",
                      shard->checkpoint ? shard->checkpoint->manifest : NULL));
    }
    return NULL;
}

static Error *drain(Request *request) {
    TRY(meta_ask_to_drain(request->meta, request->operands[0], CHANGE_TIMEOUT_SEC));
    json_array_append_new(request->rows, json_pack("{s:s, s:s}", "address", request->operands[0],
                                                   "state", "drained"));
    return NULL;
}

static const struct {
    const char *words[2];
    const char *operands[2];
    Error *(*run)(Request *request);
    const char *doc;
} actions[] = {
    {{"param", "list"}, {0}, list_parameters, "The system parameters, with what each means."},
    {{"param", "get"}, {"NAME"}, get_parameter, "One of them."},
    {{"param", "set"},
     {"NAME", "VALUE"},
     set_parameter,
     "Sets one, on all nodes and without a restart."},
    {{"nodes"}, {0}, list_nodes, "The nodes, the leader, and each one's share of the vnodes."},
    {{"jobs"}, {0}, list_jobs, "The tables, views and sinks that are being maintained."},
    {{"versions"}, {0}, list_versions, "The committed version: each shard's base and deltas."},
    {{"drain"}, {"ADDRESS"}, drain, "Moves a compute node's vnodes to the others."},
};

static size_t count_of_two(const char *const pair[2]) {
    return !!pair[0] + !!pair[1];
}

void ctl_print_actions(FILE *out) {
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        AUTO(buf_fini) Buf usage = {0};
        for (size_t at = 0; at < count_of_two(actions[i].words); at++)
            buf_printf(&usage, "%s ", actions[i].words[at]);
        for (size_t at = 0; at < count_of_two(actions[i].operands); at++)
            buf_printf(&usage, "%s ", actions[i].operands[at]);
        fprintf(out, "  %-22s %s\n", buf_cstring(&usage), actions[i].doc);
    }
    fputc('\n', out);
}

static bool is_meant(size_t action, const Flags *flags) {
    size_t words = count_of_two(actions[action].words);
    if (flags->words.count != words + count_of_two(actions[action].operands)) return false;
    for (size_t at = 0; at < words; at++)
        if (strcmp(flags->words.items[at], actions[action].words[at]) != 0) return false;
    return true;
}

DEFINE_AUTO(json_t, json_decref)

Error *ctl_run(const Flags *flags) {
    size_t action = 0;
    while (action < COUNT_OF(actions) && !is_meant(action, flags)) action++;
    if (action == COUNT_OF(actions))
        return error_hint(error_new(SQLSTATE_SYNTAX_ERROR, "ctl has no such action"),
                          "`tidemark ctl --help` lists the actions and their operands.");
    AUTO(message_free) Message *status = NULL;
    TRY(meta_ask_status(flags->values[FLAG_META], ANSWER_TIMEOUT_SEC, &status));
    AUTO(json_decref) json_t *rows = json_array();
    TRY(actions[action].run(&(Request){flags->values[FLAG_META],
                                       flags->words.items + count_of_two(actions[action].words),
                                       status->envelope->status, rows}));
    listing_print(TAKE(rows), flags->values[FLAG_JSON], stdout);
    return NULL;
}
