/* An object store in a folder: each object is the file of its name.
 *
 * An object appears whole or not at all, and is durable when its put returns. put_file and get_file
 * make hard links where they can; get_file needs its path to be free. */
#pragma once

#include "common/store/object_store.h"

/* Makes the folder if it is missing. */
MUST_USE Error *folder_store_open(const char *path, ObjectStore **out);
