#include "compute/runtime/jobs.h"

#include "compute/operators/table_write.h"

struct Job {
    Flow flow;
    VEC(Follower *) inputs;
    Staging *staging; // of a table
    bool reads_clock, has_source;
    bool is_fed_by_source; // itself, or through a job that it follows
    Epoch last_barrier;    // the latest that it has been chosen for
};

void jobs_init(Jobs *jobs, Site *site, Collector *collector) {
    *jobs = (Jobs){.site = site, .collector = collector, .by_id = MAP_OF(Job)};
}

static Job *find_job(const Jobs *jobs, RelationId id) {
    return map_get(&jobs->by_id, KEY_OF(id));
}

static Job *job_of(Flow *flow) {
    return CONTAINER_OF(flow, Job, flow);
}

Flow *jobs_flow(const Jobs *jobs, RelationId id) {
    Job *job = find_job(jobs, id);
    return job ? &job->flow : NULL;
}

Staging *jobs_staging(const Jobs *jobs, RelationId table) {
    Job *job = find_job(jobs, table);
    return job ? job->staging : NULL;
}

static void remove_from(JobVec *list, const Job *job) {
    for (size_t at = list->count; at--;) {
        if (list->items[at] != job) continue;
        vec_remove(list, at);
        return;
    }
}

static void close_job(Jobs *jobs, Job *job) {
    VEC_EACH (input, &job->inputs) tap_detach(*input);
    remove_from(&jobs->all, job);
    remove_from(&jobs->restless, job);
    flow_close(&job->flow);
    map_remove(&jobs->by_id, job);
}

static void forget_barrier(Jobs *jobs) {
    if (jobs->message) message_free(TAKE(jobs->message));
    VEC_EACH (part, &jobs->parts) delta_writer_free(*part);
    vec_fini(&jobs->parts);
    report_fini(&jobs->report);
}

void jobs_clear(Jobs *jobs) {
    while (jobs->all.count) close_job(jobs, vec_last(&jobs->all));
    forget_barrier(jobs);
    map_fini(&jobs->by_id);
    vec_fini(&jobs->all);
    vec_fini(&jobs->restless);
    jobs_init(jobs, jobs->site, jobs->collector);
}

/* From the plan, not from the operators here, so that all workers agree. */
static void study_plan(Job *job) {
    const Pb__Flow *plan = job->flow.plan;
    for (size_t f = 0; f < plan->n_fragments; f++) {
        for (size_t n = 0; n < plan->fragments[f]->n_nodes; n++) {
            const Pb__PlanNode *node = plan->fragments[f]->nodes[n];
            const OperatorKind *kind = operator_kind_of(node);
            job->has_source |= kind && kind->is_source;
            job->reads_clock |= kind && kind->reads_clock && kind->reads_clock(node);
        }
    }
    job->is_fed_by_source = job->has_source;
}

static Error *connect_operator(void *owner, Task *task, Operator *op) {
    Job *job = job_of(task->flow);
    if (table_write_staging(op)) job->staging = table_write_staging(op);
    if (op->plan->kind_case != PB__PLAN_NODE__KIND_FOLLOW) return NULL;

    // Whom a barrier goes to is found through the taps, so each worker needs every Follow.
    CHECK(!op->fragment->single);
    Job *input = find_job(owner, op->plan->follow->relation);
    if (!input)
        return error_new(SQLSTATE_INTERNAL_ERROR, "relation %u has no job to follow",
                         op->plan->follow->relation);
    Arena *arena = &job->flow.arena;
    Follower *follower =
        ARENA_NEW(arena, Follower, .flow = task->flow, .task = &task->schedulable, .inlet = op);
    tap_attach(&input->flow.tap, follower);
    arena_push(arena, &job->inputs, follower);
    job->is_fed_by_source |= input->is_fed_by_source;
    return NULL;
}

static Error *open_job(Jobs *jobs, const Pb__Job *plan, bool is_new) {
    RelationId id = plan->relation;
    CHECK(id > jobs->last_added);
    jobs->last_added = id;
    Job *job = map_put(&jobs->by_id, KEY_OF(id));
    Flow *flow = &job->flow;
    *flow = (Flow){.id = {.number = id}, .site = jobs->site};
    flow->plan = pb_copy(&flow->arena, plan->flow);
    flow->name = arena_cstring(&flow->arena, str_of(plan->name));
    flow->context = (FlowContext){.is_job = true, .is_new = is_new, .job = id};
    study_plan(job);
    vec_push(&jobs->all, job);
    if (is_new || job->has_source || job->reads_clock) vec_push(&jobs->restless, job);
    TRY(flow_open(flow));
    return flow_visit(flow, connect_operator, jobs);
}

Error *jobs_resume(Jobs *jobs, const Pb__Job *plan) {
    return open_job(jobs, plan, false);
}

static void drop_with_followers(Jobs *jobs, Job *job) {
    if (!job) return;
    const Tap *tap = &job->flow.tap;
    while (tap->followers.count) drop_with_followers(jobs, job_of(vec_last(&tap->followers)->flow));
    close_job(jobs, job);
}

static void choose(JobVec *chosen, Job *job, Epoch epoch) {
    if (!job || job->last_barrier == epoch) return;
    job->last_barrier = epoch;
    vec_push(chosen, job);
}

static void choose_jobs(Jobs *jobs, const Pb__Barrier *barrier, JobVec *chosen) {
    VEC_EACH (job, barrier->starts_generation ? &jobs->all : &jobs->restless)
        choose(chosen, *job, barrier->epoch);
    for (size_t i = 0; i < barrier->n_commits; i++)
        for (size_t t = 0; t < barrier->commits[i]->n_tables; t++)
            choose(chosen, find_job(jobs, barrier->commits[i]->tables[t]), barrier->epoch);
    for (size_t i = 0; i < chosen->count; i++) {
        const Tap *tap = &chosen->items[i]->flow.tap;
        VEC_EACH (follower, &tap->followers)
            choose(chosen, job_of((*follower)->flow), barrier->epoch);
    }
}

static void start_barrier_in(Jobs *jobs, Job *job) {
    Epoch epoch = jobs->barrier.epoch;
    flow_start_barrier(&job->flow, &jobs->barrier);
    // An input that has not been chosen has nothing in flight, so the barrier can start at its tap.
    VEC_EACH (input, &job->inputs) {
        if (job_of((*input)->tap->flow)->last_barrier != epoch)
            tap_send_to(*input, (Output){OUTPUT_BARRIER, .mark.value = epoch});
    }
    if (job->flow.context.stage == JOB_LOADED && !job->has_source && !job->reads_clock)
        remove_from(&jobs->restless, job);
    jobs->busy_jobs += job->flow.busy_tasks > 0;
}

static void complete_barrier(Jobs *jobs) {
    collector_add(jobs->collector, jobs->site->placement.generation, &jobs->barrier);
    forget_barrier(jobs);
}

Error *jobs_start_barrier(Jobs *jobs, Message *message) {
    CHECK(!jobs->message);
    jobs->message = message;
    const Pb__Barrier *barrier = message->envelope->barrier;
    vec_push(&jobs->parts, delta_writer_new());
    jobs->barrier =
        (Barrier){barrier->epoch, barrier, jobs->parts.items[0], &jobs->parts, &jobs->report};

    // Whatever a dropped job would still write is dropped with it, so it need not see the barrier.
    for (size_t i = 0; i < barrier->n_drop_relations; i++)
        drop_with_followers(jobs, find_job(jobs, barrier->drop_relations[i]));
    if (barrier->add_job) TRY(open_job(jobs, barrier->add_job, true));

    AUTO(vec_fini) JobVec chosen = {0};
    choose_jobs(jobs, barrier, &chosen);
    VEC_EACH (job, &chosen) start_barrier_in(jobs, *job);
    if (!jobs->busy_jobs) complete_barrier(jobs);
    return NULL;
}

void jobs_barrier_passed(Jobs *jobs, Flow *flow) {
    Pb__Casualties *casualties =
        job_of(flow)->is_fed_by_source ? &jobs->report.of_sources : &jobs->report.of_tables;
    casualties->failed_expressions +=
        failure_log_write(&flow->failures, flow->name, flow->context.home, &jobs->barrier);
    if (!--jobs->busy_jobs) complete_barrier(jobs);
}

Error *jobs_visit_restless(Jobs *jobs, OperatorVisitor *visit, void *owner) {
    VEC_EACH (job, &jobs->restless) TRY(flow_visit(&(*job)->flow, visit, owner));
    return NULL;
}
