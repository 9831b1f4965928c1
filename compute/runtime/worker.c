#include "compute/runtime/worker.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/thread.h"
#include "compute/runtime/drains.h"
#include "compute/runtime/queries.h"
#include "compute/runtime/writes.h"

#include <semaphore.h>

enum { QUEUED_US_MAX = 1500 };

typedef enum Order { ORDER_NONE, ORDER_SUSPEND, ORDER_RESUME, ORDER_STOP } Order;

struct Worker {
    pthread_t thread;
    _Atomic(Order) order;
    const Pb__Recover *recover; // written before `order`
    Error *outcome;             // written before `done` is posted
    sem_t done;
    atomic_bool store_has_applied;
    atomic_bool awaits_store; // so that an apply need not wake a worker that does not care

    Site site;
    bool serves_queries, runs_jobs;
    Jobs jobs;
    Queries queries;
    Writes writes;
    Drains drains;
    /* Items for flows that another worker has started before this one was told of them. */
    VEC(Message *) early;
};

static Error *recovering(void) {
    return error_new(SQLSTATE_SERIALIZATION_FAILURE, "the statement was interrupted by a recovery");
}

void report_compute_failure(Mailbox *from, uint64_t generation, Error *error) {
    Pb__Error proto = error_to_proto(error);
    Pb__Envelope envelope = ENVELOPE(compute_failed, COMPUTE_FAILED, &empty_body);
    envelope.generation = generation;
    envelope.error = &proto;
    rpc_send(from, ADDRESS_META, &envelope, NULL);
    error_free(error);
}

static void stop_jobs(Worker *worker, const Error *reason) {
    worker->runs_jobs = false;
    drains_clear(&worker->drains, reason);
    writes_clear(&worker->writes);
    jobs_clear(&worker->jobs);
}

/* Takes the error, which may be NULL. */
static void check_jobs(Worker *worker, Error *error) {
    if (!error) return;
    stop_jobs(worker, error);
    report_compute_failure(worker->site.mailbox, worker->site.placement.generation, error);
}

static void suspend(Worker *worker) {
    AUTO(error_free) Error *reason = recovering();
    stop_jobs(worker, reason);
    worker->serves_queries = false;
    queries_clear(&worker->queries, reason);
    VEC_EACH (message, &worker->early) message_free(*message);
    vec_fini(&worker->early);
}

static Error *resume(Worker *worker, const Pb__Recover *recover) {
    Site *site = &worker->site;
    placement_from_proto(recover->placement, &site->placement);
    int self = placement_find(&site->placement, mailbox_address(site->mailbox));
    if (self < 0) return NULL; // there are more workers than vnodes
    site->self = self;
    site->vnodes = placement_vnodes(&site->placement, self);
    worker->serves_queries = true;
    for (size_t i = 0; i < recover->n_jobs; i++) {
        Error *error = jobs_resume(&worker->jobs, recover->jobs[i]);
        if (!error) continue;
        jobs_clear(&worker->jobs);
        return error_context(error, "could not resume \"%s\"", recover->jobs[i]->name);
    }
    worker->runs_jobs = true;
    return NULL;
}

/* Takes the message. */
static void deliver_to_flow(Worker *worker, Message *message) {
    const Pb__Envelope *envelope = message->envelope;
    WorkId id = work_id_from_proto(envelope->body_case == PB__ENVELOPE__BODY_FLOW_DATA
                                       ? envelope->flow_data->flow
                                       : envelope->flow_credit->flow);
    Flow *flow =
        id.owner ? queries_flow(&worker->queries, id) : jobs_flow(&worker->jobs, id.number);
    // Ids rise, so a flow that is not here and not still to come has ended.
    if (!flow && (id.owner ? queries_awaits(&worker->queries, id)
                           : worker->runs_jobs && id.number > worker->jobs.last_added)) {
        vec_push(&worker->early, message);
        return;
    }
    if (flow) flow_receive(flow, message);
    message_free(message);
}

static void deliver_early(Worker *worker) {
    AUTO(vec_fini) typeof(worker->early) early = TAKE(worker->early);
    VEC_EACH (message, &early) deliver_to_flow(worker, *message);
}

static void refuse(Worker *worker, const Message *message) {
    const Pb__Envelope *envelope = message->envelope;
    if (envelope->body_case == PB__ENVELOPE__BODY_START_QUERY) {
        AUTO(error_free) Error *error = recovering();
        query_send_error(worker->site.mailbox, message->from, envelope->generation,
                         work_id_from_proto(envelope->start_query->query), error);
    } else if (envelope->body_case == PB__ENVELOPE__BODY_STAGE ||
               envelope->body_case == PB__ENVELOPE__BODY_DRAIN_SOURCES) {
        rpc_reply_status(worker->site.mailbox, message, recovering());
    }
}

static bool accepts(const Worker *worker, const Pb__Envelope *envelope) {
    if (envelope->generation != worker->site.placement.generation) return false;
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_BARRIER:
    case PB__ENVELOPE__BODY_STAGE:
    case PB__ENVELOPE__BODY_DRAIN_SOURCES:
        return worker->runs_jobs;
    default:
        return worker->serves_queries;
    }
}

static void cancel_query(Worker *worker, const Pb__CancelQuery *cancel) {
    Flow *flow = queries_flow(&worker->queries, work_id_from_proto(cancel->query));
    if (flow) queries_end(&worker->queries, flow, NULL);
}

static void forget_writer(Worker *worker, uint64_t writer) {
    writes_forget_writer(&worker->writes, writer);
    queries_forget_writer(&worker->queries, writer);
}

static void handle(Worker *worker, Message *owned) {
    AUTO(message_free) Message *message = owned;
    const Pb__Envelope *envelope = message->envelope;
    if (!accepts(worker, envelope)) {
        refuse(worker, message);
        return;
    }
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_FLOW_DATA:
    case PB__ENVELOPE__BODY_FLOW_CREDIT:
        deliver_to_flow(worker, TAKE(message));
        break;
    case PB__ENVELOPE__BODY_BARRIER:
        writes_commit(&worker->writes, envelope->barrier);
        for (size_t i = 0; i < envelope->barrier->n_lost_writers; i++)
            forget_writer(worker, envelope->barrier->lost_writers[i]);
        check_jobs(worker, jobs_start_barrier(&worker->jobs, TAKE(message)));
        deliver_early(worker);
        break;
    case PB__ENVELOPE__BODY_STAGE:
        rpc_reply_status(worker->site.mailbox, message,
                         writes_stage(&worker->writes, envelope->stage, message->chunk));
        break;
    case PB__ENVELOPE__BODY_ABORT_WRITE:
        writes_abort(&worker->writes, work_id_from_proto(envelope->abort_write->write));
        break;
    case PB__ENVELOPE__BODY_START_QUERY:
        queries_start(&worker->queries, message);
        deliver_early(worker);
        break;
    case PB__ENVELOPE__BODY_CANCEL_QUERY:
        cancel_query(worker, envelope->cancel_query);
        break;
    case PB__ENVELOPE__BODY_DRAIN_SOURCES:
        drains_add(&worker->drains, TAKE(message));
        break;
    default:
        log_warning("a worker got a message of kind %d", envelope->body_case);
    }
}

static void run_task(Worker *worker, Task *task) {
    Flow *flow = task->flow;
    bool is_last = false;
    Error *error = task_run(task, &is_last);
    if (flow->context.is_job) {
        if (is_last) jobs_barrier_passed(&worker->jobs, flow);
        check_jobs(worker, error ? error_context(error, "in \"%s\"", flow->name) : NULL);
    } else if (error || is_last) {
        queries_end(&worker->queries, flow, error);
        error_free(error);
    }
}

/* Returns whether to go on. */
static bool obey(Worker *worker) {
    if (LIKELY(worker->order == ORDER_NONE)) return true;
    Order order = atomic_exchange(&worker->order, ORDER_NONE);
    if (order == ORDER_RESUME) {
        worker->outcome = resume(worker, worker->recover);
    } else {
        suspend(worker);
    }
    sem_post(&worker->done);
    return order != ORDER_STOP;
}

static void rest(Worker *worker) {
    const Scheduler *scheduler = &worker->site.scheduler;
    worker->awaits_store = scheduler->awaits_store;
    if (!scheduler->awaits_store || !worker->store_has_applied)
        mailbox_wait(worker->site.mailbox, scheduler->next_alarm_us);
    worker->awaits_store = false;
}

static void worker_main(void *argument) {
    Worker *worker = argument;
    Scheduler *scheduler = &worker->site.scheduler;
    while (obey(worker)) {
        for (Message *message; (message = mailbox_take(worker->site.mailbox));)
            handle(worker, message);
        check_jobs(worker, drains_advance(&worker->drains));
        int64_t now_us = clock_steady_us();
        scheduler_ring(scheduler, now_us,
                       worker->store_has_applied &&
                           atomic_exchange(&worker->store_has_applied, false));
        Schedulable *next = scheduler_next(scheduler);
        int64_t *queued_at_us = &worker->site.queued_at_us;
        if (*queued_at_us && (!next || now_us - *queued_at_us >= QUEUED_US_MAX)) {
            *queued_at_us = 0;
            rpc_flush(worker->site.mailbox);
        }
        if (next) {
            run_task(worker, CONTAINER_OF(next, Task, schedulable));
        } else {
            rest(worker);
        }
    }
}

Worker *worker_start(Mailbox *mailbox, Store *store, Collector *collector) {
    Worker *worker = NEW(Worker);
    worker->site.mailbox = mailbox;
    worker->site.store = store;
    scheduler_init(&worker->site.scheduler);
    jobs_init(&worker->jobs, &worker->site, collector);
    queries_init(&worker->queries, &worker->site);
    writes_init(&worker->writes, &worker->jobs);
    worker->drains.jobs = &worker->jobs;
    sem_init(&worker->done, 0, 0);
    worker->thread = thread_start("worker", worker_main, worker);
    return worker;
}

static void give_order(Worker *worker, Order order) {
    worker->order = order;
    mailbox_poke(worker->site.mailbox);
}

void worker_stop(Worker *worker) {
    give_order(worker, ORDER_STOP);
    thread_join(worker->thread);
}

void worker_free(Worker *worker) {
    sem_destroy(&worker->done);
    mem_free(worker);
}

void worker_suspend(Worker *worker) {
    give_order(worker, ORDER_SUSPEND);
}

void worker_resume(Worker *worker, const Pb__Recover *recover) {
    worker->recover = recover;
    give_order(worker, ORDER_RESUME);
}

Error *worker_await(Worker *worker) {
    while (sem_wait(&worker->done) != 0) continue;
    return TAKE(worker->outcome);
}

void worker_notify_applied(Worker *worker) {
    worker->store_has_applied = true;
    if (worker->awaits_store) mailbox_poke(worker->site.mailbox);
}
