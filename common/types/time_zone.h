/* Time zones. Each is loaded once, lives as long as the process, and may be used by any thread. */
#pragma once

#include "common/types/type.h"

const TimeZone *time_zone_utc(void);
/* Takes what SET TIME ZONE takes: an IANA name in any letter case, or a fixed offset. */
MUST_USE Error *time_zone_find(Str name, const TimeZone **out);
/* A name that time_zone_find maps back to this zone. */
const char *time_zone_name(const TimeZone *zone);
/* The same for a zone named in a value or by AT TIME ZONE. As in PostgreSQL, an abbreviation such
 * as CET is then a fixed offset, and a bare number counts hours to the west. */
MUST_USE Error *time_zone_find_for_value(Str name, const TimeZone **out);
/* The zone that is always so many seconds ahead of UTC. */
MUST_USE Error *time_zone_at_offset(int64_t seconds, const TimeZone **out);

/* Saves the look-up while rows name the same zone. Zero is empty. It borrows the name. */
typedef struct ZoneCache {
    Str name;
    const TimeZone *zone;
} ZoneCache;

/* As time_zone_find_for_value, into `cache->zone`. */
MUST_USE Error *zone_cache_find(ZoneCache *cache, Str name);

/* Offsets are less than this. */
enum { ZONE_OFFSET_SECONDS_END = 16 * 3600 };

/* Whether its clocks never change. */
bool time_zone_is_fixed(const TimeZone *zone);
/* By how many seconds its clocks are ahead of UTC at an instant. */
int32_t time_zone_offset(const TimeZone *zone, int64_t instant);

/* Between timestamptz and timestamp; the infinities stay as they are. A local time that is skipped
 * is read by the clock from before the change, and one that occurs twice is the later one. */
int64_t time_zone_to_local(const TimeZone *zone, int64_t instant);
int64_t time_zone_to_instant(const TimeZone *zone, int64_t local);
