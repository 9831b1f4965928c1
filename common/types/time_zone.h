/* Time zones. Each is loaded once, lives as long as the process, and may be used by any thread. */
#pragma once

#include "common/types/type.h"

const TimeZone *time_zone_utc(void);
/* Takes what SET TIME ZONE takes: an IANA name in any letter case, or a fixed offset. */
MUST_USE Error *time_zone_find(Str name, const TimeZone **out);
/* A name that time_zone_find maps back to this zone. */
const char *time_zone_name(const TimeZone *zone);
