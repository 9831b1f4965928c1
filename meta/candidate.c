#include "meta/candidate.h"

#include "common/log.h"
#include "common/thread.h"
#include "meta/claim.h"
#include "meta/store/etcd_store.h"

#include <unistd.h>

enum {
    RETRY_US = 300000,
    /* A term is a revision, which each stored generation raises. This leaves room for the others.
     */
    GENERATIONS_PER_REVISION = 1000,
};

struct Candidate {
    CandidateConfig config;
    Mailbox *mailbox;
    Etcd *etcd;
    Election *election;
    _Atomic int64_t term;
    pthread_t thread;
};

static bool is_leading(void *owner) {
    Candidate *candidate = owner;
    return election_holds(candidate->election, candidate->term);
}

static void list_meta_nodes(void *owner, Arena *arena, Pb__Status *status) {
    election_list_nodes(((Candidate *)owner)->election, arena, status);
}

static void on_follow(void *owner, const char *leader) {
    network_follow(((Candidate *)owner)->config.network, leader);
}

static Error *lead(Candidate *candidate) {
    EtcdStore store = etcd_store(candidate->etcd, candidate->election, candidate->term);
    MetaConfig config = candidate->config.meta;
    TRY(claim_stores(&store.base, config.objects));
    config.store = &store.base;
    config.generation_floor = (uint64_t)candidate->term * GENERATIONS_PER_REVISION;
    config.owner = candidate;
    config.is_leading = is_leading;
    config.list_meta_nodes = list_meta_nodes;
    AUTO(meta_node_stop) MetaNode *node = NULL;
    TRY(meta_node_start(&config, &node));
    network_lead(candidate->config.network);
    log_info("this node leads");
    election_await_end(candidate->election, candidate->term);
    election_resign(candidate->election, candidate->term);
    network_follow(candidate->config.network, NULL);
    log_info("this node no longer leads");
    return NULL;
}

/* Nodes in this process have no link that could break, so they are told. */
static void forget_term(Candidate *candidate) {
    for (Message *message; (message = mailbox_take(candidate->mailbox));) message_free(message);
    AUTO(error_free)
    Error *cause = error_new(SQLSTATE_CONNECTION_FAILURE, "meta has lost its lease in etcd");
    router_announce_loss(candidate->config.meta.router, NODE_META, cause);
}

static void candidate_main(void *argument) {
    Candidate *candidate = argument;
    for (int64_t term; (term = election_await_term(candidate->election));) {
        candidate->term = term;
        Error *error = lead(candidate);
        if (!error) {
            forget_term(candidate);
            continue;
        }
        election_resign(candidate->election, candidate->term);
        if (strncmp(error->sqlstate, "08", 2) != 0 &&
            !error_is(error, SQLSTATE_SERIALIZATION_FAILURE)) {
            candidate->config.give_up(error);
            return;
        }
        log_warning("could not start to lead: %s", error->message);
        error_free(error);
        usleep(RETRY_US);
    }
}

Candidate *candidate_start(const CandidateConfig *config) {
    Candidate *candidate = NEW(Candidate);
    *candidate = (Candidate){*config, mailbox_open(config->meta.router, ADDRESS_META),
                             etcd_new(config->etcd)};
    candidate->election = election_start(candidate->etcd, config->address, on_follow, candidate);
    candidate->thread = thread_start("meta-term", candidate_main, candidate);
    return candidate;
}

void candidate_stop(Candidate *candidate) {
    election_interrupt(candidate->election);
    thread_join(candidate->thread);
    election_stop(candidate->election);
    etcd_free(candidate->etcd);
    mem_free(candidate);
}

bool candidate_is_ready(Candidate *candidate) {
    return election_is_connected(candidate->election);
}
