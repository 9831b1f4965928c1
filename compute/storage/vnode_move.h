/* Takes vnodes into a database, and out of it. Nothing else may use the database meanwhile. */
#pragma once

#include "common/placement.h"
#include "compute/storage/database.h"

/* Deletes the keys of all other vnodes. */
MUST_USE Error *database_keep_vnodes(Database *database, const VnodeSet *vnodes);
/* Copies these vnodes' keys to a database that has none of them. */
MUST_USE Error *database_copy_vnodes(const Database *from, Database *to, const VnodeSet *vnodes);
