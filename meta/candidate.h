/* A meta node on etcd: stands for election, and runs a MetaNode for each term that it wins. */
#pragma once

#include "common/rpc/network.h"
#include "meta/meta.h"

typedef struct CandidateConfig {
    MetaConfig meta; // without its store and callbacks
    Network *network;
    const char *etcd;    // URLs
    const char *address; // where the other nodes dial this one
    /* Called on the candidate's thread if it can never lead, such as with another cluster's object
     * store. Takes the error. */
    void (*give_up)(Error *error);
} CandidateConfig;

typedef struct Candidate Candidate;

Candidate *candidate_start(const CandidateConfig *config);
void candidate_stop(Candidate *candidate);
DEFINE_AUTO(Candidate, candidate_stop)

/* Any thread. Whether it reaches etcd, and so leads or could. */
bool candidate_is_ready(Candidate *candidate);
