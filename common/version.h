#pragma once

/* TIDEMARK_VERSION comes from the build. */
#define POSTGRES_VERSION "13.14.0"
#define VERSION_TEXT "PostgreSQL " POSTGRES_VERSION " (Tidemark " TIDEMARK_VERSION ")"
