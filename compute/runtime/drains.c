#include "compute/runtime/drains.h"

typedef struct Progress {
    bool is_behind;
    VEC(char *) notices;
} Progress;

void drains_add(Drains *drains, Message *message) {
    vec_push(&drains->waiting, message);
}

static Error *begin_drain(UNUSED void *owner, Task *task, Operator *op) {
    if (!op->kind->begin_drain) return NULL;
    op->may_have_output = true;
    scheduler_wake(&task->flow->site->scheduler, &task->schedulable);
    return op->kind->begin_drain(op);
}

/* Several jobs may read one source, and have the same to say about it. */
static void add_notice(void *owner, char *text) {
    Progress *progress = owner;
    VEC_EACH (known, &progress->notices) {
        if (strcmp(*known, text) != 0) continue;
        mem_free(text);
        return;
    }
    vec_push(&progress->notices, text);
}

static Error *check_drained(void *owner, UNUSED Task *task, Operator *op) {
    Progress *progress = owner;
    if (op->kind->has_drained && !progress->is_behind)
        progress->is_behind = !op->kind->has_drained(op, add_notice, progress);
    return NULL;
}

static void answer_round(Drains *drains, const Progress *progress) {
    Pb__Notices notices = PB__NOTICES__INIT;
    notices.texts = progress->notices.items;
    notices.n_texts = progress->notices.count;
    VEC_EACH (request, &drains->in_round) {
        rpc_reply(drains->jobs->site->mailbox, *request, ENVELOPE(notices, NOTICES, &notices));
        message_free(*request);
    }
    vec_fini(&drains->in_round);
}

Error *drains_advance(Drains *drains) {
    while (drains->in_round.count || drains->waiting.count) {
        if (!drains->in_round.count) {
            drains->in_round = TAKE(drains->waiting);
            TRY(jobs_visit_restless(drains->jobs, begin_drain, NULL));
        }
        Progress progress = {0};
        TRY(jobs_visit_restless(drains->jobs, check_drained, &progress));
        if (!progress.is_behind) answer_round(drains, &progress);
        VEC_EACH (text, &progress.notices) mem_free(*text);
        vec_fini(&progress.notices);
        if (progress.is_behind) break;
    }
    return NULL;
}

void drains_clear(Drains *drains, const Error *reason) {
    VEC_EACH (request, &drains->in_round) vec_push(&drains->waiting, *request);
    VEC_EACH (request, &drains->waiting) {
        rpc_reply_status(drains->jobs->site->mailbox, *request, error_copy(reason));
        message_free(*request);
    }
    vec_fini(&drains->in_round);
    vec_fini(&drains->waiting);
}
