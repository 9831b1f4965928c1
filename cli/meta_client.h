/* Asks the leading meta node a question from outside, over a link of its own. */
#pragma once

#include "common/rpc/rpc.h"

/* `meta` is "host:port,host:port". Fails with SQLSTATE_CONNECTION_FAILURE if no answer comes in
 * time. */
MUST_USE Error *meta_ask(const char *meta, Pb__Envelope request, int timeout_sec, Message **out);
MUST_USE Error *meta_ask_status(const char *meta, int timeout_sec, Message **out);
/* Returns when the compute node's vnodes run elsewhere. */
MUST_USE Error *meta_ask_to_drain(const char *meta, const char *address, int timeout_sec);
