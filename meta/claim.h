/* Binds a meta store and an object store to each other, so that neither is ever used with another.
 */
#pragma once

#include "common/store/object_store.h"
#include "meta/store/meta_store.h"

/* Gives a new pair an id. Fails with SQLSTATE 55000 if they do not belong together. `objects` is
 * NULL for those of the meta store's own data folder, which need no id. */
MUST_USE Error *claim_stores(MetaStore *store, ObjectStore *objects);
