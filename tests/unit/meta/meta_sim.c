#include "tests/unit/meta/meta_sim.h"

#include "tests/unit/support/chunks.h"

static int64_t wall_us(void *sim) {
    return ((MetaSim *)sim)->wall_us;
}

static int64_t steady_us(void *sim) {
    return ((MetaSim *)sim)->steady_us;
}

Message *sim_message(Address address, const Pb__Envelope *envelope) {
    Message *message = NEW(Message);
    message->from = address;
    message->envelope = pb_copy(&message->arena, envelope);
    return message;
}

static void send_envelope(void *sim, Address to, const Pb__Envelope *envelope) {
    vec_push(&((MetaSim *)sim)->sent, sim_message(to, envelope));
}

static Str copy(Arena *arena, Str bytes) {
    return (Str){arena_cstring(arena, bytes), bytes.length};
}

static void transact(void *owner, const MetaChange *changes, size_t count) {
    MetaSim *sim = owner;
    CHECK(!sim->is_transacting);
    sim->is_transacting = true;
    sim->transactions++;
    Arena *arena = &sim->changes.arena;
    arena_fini(arena);
    sim->changes = (StoredChanges){0};
    for (const MetaChange *change = changes; change < changes + count; change++) {
        VEC_EACH (earlier, &sim->changes.list) CHECK(!str_equal(earlier->key, change->key));
        arena_push(
            arena, &sim->changes.list,
            (MetaChange){copy(arena, change->key), copy(arena, change->value), change->deletes});
    }
}

static void order_sweep(void *sim, Sweep *sweep) {
    vec_push(&((MetaSim *)sim)->sweeps, sweep);
}

static Error *load(MetaStore *store, MetaVisitor *visit, void *owner) {
    const Map *records = &CONTAINER_OF(store, MetaSim, store)->records;
    MAP_EACH (Buf, value, records)
        TRY(visit(owner, &(MetaChange){map_key(records, value), buf_str(value)}));
    return NULL;
}

static void stop(MetaSim *sim) {
    if (sim->meta) meta_free(sim->meta);
    while (queue_length(&sim->sent)) message_free(queue_pop(&sim->sent));
    while (queue_length(&sim->sweeps)) sweep_free(queue_pop(&sim->sweeps));
    sim->is_transacting = false;
}

void sim_restart(MetaSim *sim) {
    stop(sim);
    MetaHost host = {sim, wall_us, steady_us, send_envelope, transact, order_sweep};
    host.gathering_us = sim->gathering_us;
    host.generation_floor = sim->generation_floor;
    REQUIRE(meta_new(&host, &sim->store, &sim->meta));
    Pb__RegisterFrontend registration = PB__REGISTER_FRONTEND__INIT;
    sim_deliver(sim, SIM_FRONTEND, 0,
                ENVELOPE(register_frontend, REGISTER_FRONTEND, &registration));
}

MetaSim *sim_new(void) {
    static const MetaStoreKind kind = {load};
    MetaSim *sim = NEW(MetaSim);
    *sim =
        (MetaSim){.wall_us = INT64_C(1800000000000000), .store = {&kind}, .records = MAP_OF(Buf)};
    sim_restart(sim);
    return sim;
}

void sim_free(MetaSim *sim) {
    stop(sim);
    vec_fini(&sim->sent);
    vec_fini(&sim->sweeps);
    MAP_EACH (Buf, value, &sim->records) buf_fini(value);
    map_fini(&sim->records);
    arena_fini(&sim->changes.arena);
    mem_free(sim);
}

void sim_pass(MetaSim *sim, int64_t duration_us) {
    sim->wall_us += duration_us;
    sim->steady_us += duration_us;
    sim->due_us = meta_step(sim->meta);
    CHECK(sim->due_us > sim->steady_us); // or its thread would spin
}

void sim_deliver(MetaSim *sim, NodeId from, uint64_t generation, Pb__Envelope envelope) {
    envelope.generation = generation;
    meta_receive(sim->meta, sim_message((Address){from, PORT_CONTROL}, &envelope));
    sim_pass(sim, 0);
}

uint64_t sim_ask(MetaSim *sim, uint64_t generation, Pb__Envelope envelope) {
    envelope.request = ++sim->last_request;
    sim_deliver(sim, SIM_FRONTEND, generation, envelope);
    return envelope.request;
}

void sim_register(MetaSim *sim, NodeId node, uint32_t workers) {
    Pb__RegisterCompute registration = PB__REGISTER_COMPUTE__INIT;
    registration.workers = workers;
    sim_deliver(sim, node, 0, ENVELOPE(register_compute, REGISTER_COMPUTE, &registration));
}

void sim_apply(MetaSim *sim, const StoredChanges *changes) {
    VEC_EACH (change, &changes->list) {
        Buf *value = map_put(&sim->records, change->key);
        buf_fini(value);
        if (change->deletes)
            map_remove(&sim->records, value);
        else
            buf_append_str(value, change->value);
    }
}

void sim_transact(MetaSim *sim, const char *sqlstate) {
    CHECK(sim->is_transacting);
    sim->is_transacting = false;
    if (!sqlstate) sim_apply(sim, &sim->changes);
    meta_transaction_done(sim->meta, sqlstate ? error_new(sqlstate, "the store has failed") : NULL);
    sim_pass(sim, 0);
}

Pb__Envelope sim_failure(Arena *arena, const char *sqlstate) {
    Pb__Envelope envelope = ENVELOPE(compute_failed, COMPUTE_FAILED, &empty_body);
    envelope.error = PB_NEW(arena, error);
    envelope.error->sqlstate = (char *)sqlstate;
    envelope.error->message = "the node has failed";
    return envelope;
}

Pb__Envelope sim_restored(void) {
    Pb__Envelope envelope = ENVELOPE(done, DONE, &empty_body);
    envelope.is_reply = true;
    return envelope;
}
