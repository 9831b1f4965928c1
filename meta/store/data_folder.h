/* The folder of a standalone server: claimed by a marker file, and locked while it is open. */
#pragma once

#include "meta/store/local_log.h"

typedef struct DataFolder {
    LocalLog *log;
    char *cache; // the path of the folder that is left to the compute role
    int marker;
} DataFolder;

/* Makes the folder if it is missing. Refuses one that another process has open, and one that holds
 * anything without being Tidemark's. */
MUST_USE Error *data_folder_open(const char *path, DataFolder **out);
void data_folder_close(DataFolder *folder);
DEFINE_AUTO(DataFolder, data_folder_close)
