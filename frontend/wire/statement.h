/* Describes and starts statements for both protocols.
 *
 * PREPARE and DECLARE make the very prepared statements and portals that Parse and Bind do, and
 * drivers mix the two ways. So those statements are run here, and all others by the session. */
#pragma once

#include "frontend/wire/portal.h"

/* Completes the types and OIDs of the parameters, and sets the shape. */
MUST_USE Error *statement_describe(Connection *connection, Prepared *prepared);
/* As session_execute. The rows then come from cursor_send. */
MUST_USE Error *statement_start(Connection *connection, const Statement *statement,
                                ExprVec parameters, Cursor *cursor);
/* Starts the statement of a portal that has not been started. */
MUST_USE Error *statement_start_portal(Connection *connection, Portal *portal);
