/* The queries on one worker. */
#pragma once

#include "compute/runtime/flow.h"

typedef struct Queries {
    Site *site;
    Map by_id;
    Map last_started; // for each writer, the number of its latest query
} Queries;

void queries_init(Queries *queries, Site *site);
/* Ends all queries with this error. */
void queries_clear(Queries *queries, const Error *reason);

/* For a StartQuery, whose envelope it takes. A failure goes to the client. */
void queries_start(Queries *queries, Message *message);
/* NULL if it is not running. */
Flow *queries_flow(const Queries *queries, WorkId id);
/* Whether its StartQuery is still to come. */
bool queries_awaits(const Queries *queries, WorkId id);
/* Closes the query, and sends its client the error, if there is one. */
void queries_end(Queries *queries, Flow *flow, const Error *error);

/* Ends all its queries, and any that are still on their way. */
void queries_forget_writer(Queries *queries, uint64_t writer);

/* Tells a client that its query has failed. */
void query_send_error(Mailbox *mailbox, Address client, uint64_t generation, WorkId id,
                      const Error *error);
