/* Listening TCP sockets. An address is "host:port" or "[IPv6 address]:port". */
#pragma once

#include "common/error.h"

/* The descriptor is non-blocking, is closed on exec, and belongs to the caller. */
MUST_USE Error *net_listen(const char *address, int *descriptor);
/* The same for a service without authentication: fails with SQLSTATE 28000 unless only this machine
 * can reach the address. */
MUST_USE Error *net_listen_on_loopback(const char *address, int *descriptor);
