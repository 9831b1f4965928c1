#include "common/types/time_zone.h"

#include "common/map.h"
#include "common/types/calendar.h"
#include "common/types/forms.h"
#include "common/vec.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unicode/ucal.h>
#include <unicode/ustring.h>

enum { NAME_BYTES_MAX = 64 };

/* All rules are regular by 2100, and the calendar repeats after 400 years. So transitions are
 * loaded until 2500, and later times are moved back by whole cycles. */
#define CYCLE_MICROS (DAYS_PER_400_YEARS * MICROS_PER_DAY)
#define LOADED_END (47482 * MICROS_PER_DAY + CYCLE_MICROS)

typedef struct Transition {
    int64_t instant;
    int32_t offset; // from then on
} Transition;

struct TimeZone {
    char name[NAME_BYTES_MAX];
    int32_t first_offset;
    bool is_loaded;
    VEC(Transition) transitions;
};

static const TimeZone utc = {.name = "UTC"};

static pthread_mutex_t zones_lock = PTHREAD_MUTEX_INITIALIZER;
static Map named_zones = {.value_bytes = sizeof(TimeZone)}; // by lower-case name; under the lock
static Map fixed_zones = {.value_bytes = sizeof(TimeZone)}; // by offset; under the lock

static const struct {
    const char *names;
    int minutes;
} abbreviations[] = {
    {"hst", -600},
    {"akst", -540},
    {"akdt pst", -480},
    {"pdt mst", -420},
    {"mdt cst", -360},
    {"cdt est", -300},
    {"edt ast", -240},
    {"nst", -210},
    {"adt brt", -180},
    {"ndt", -150},
    {"wet", 0},
    {"bst cet met mez wat", 60},
    {"cest mest mesz eet sast", 120},
    {"eest msk eat", 180},
    {"pkt", 300},
    {"ict", 420},
    {"hkt sgt awst", 480},
    {"jst kst", 540},
    {"acst", 570},
    {"aest", 600},
    {"acdt", 630},
    {"aedt", 660},
    {"nzst", 720},
    {"nzdt", 780},
};

const TimeZone *time_zone_utc(void) {
    return &utc;
}

const char *time_zone_name(const TimeZone *zone) {
    return zone->name;
}

static int32_t offset_of_calendar(const UCalendar *calendar, UErrorCode *status) {
    int32_t standard = ucal_get(calendar, UCAL_ZONE_OFFSET, status);
    return (standard + ucal_get(calendar, UCAL_DST_OFFSET, status)) / 1000;
}

static void load_transitions(TimeZone *zone) {
    UChar id[NAME_BYTES_MAX];
    u_uastrcpy(id, zone->name);
    UErrorCode status = U_ZERO_ERROR;
    UCalendar *calendar = ucal_open(id, -1, "", UCAL_GREGORIAN, &status);
    UDate millis = (UDate)DATE_MIN * 86400000;
    ucal_setMillis(calendar, millis, &status);
    zone->first_offset = offset_of_calendar(calendar, &status);
    while (ucal_getTimeZoneTransitionDate(calendar, UCAL_TZ_TRANSITION_NEXT, &millis, &status) &&
           (int64_t)millis * 1000 < LOADED_END) {
        ucal_setMillis(calendar, millis, &status);
        vec_push(&zone->transitions,
                 (Transition){(int64_t)millis * 1000, offset_of_calendar(calendar, &status)});
    }
    ucal_close(calendar);
    CHECK(U_SUCCESS(status));
    zone->is_loaded = true;
}

static Str lower_case(Str name, char *room) {
    for (size_t i = 0; i < name.length; i++) room[i] = (char)tolower((unsigned char)name.data[i]);
    return (Str){room, name.length};
}

static void list_named_zones(void) {
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration *names = ucal_openTimeZones(&status);
    for (const char *name; (name = uenum_next(names, NULL, &status));) {
        Str id = str_of(name);
        // ICU also has Java's three-letter names, by which BST is Bangladesh.
        if (id.length == 3 && !word_is_among(id, "cet eet est gmt hst met mst prc roc rok wet"))
            continue;
        char room[NAME_BYTES_MAX];
        CHECK(id.length < sizeof room);
        TimeZone *zone = map_put(&named_zones, lower_case(id, room));
        memcpy(zone->name, id.data, id.length);
    }
    uenum_close(names);
    CHECK(U_SUCCESS(status));
}

static const TimeZone *find_named(Str name) {
    // A column of values tends to name one zone again and again.
    static _Thread_local const TimeZone *latest;
    if (latest && str_equal(name, str_of(latest->name))) return latest;
    char room[NAME_BYTES_MAX];
    if (name.length >= sizeof room) return NULL;
    pthread_mutex_lock(&zones_lock);
    if (!named_zones.count) list_named_zones();
    TimeZone *zone = map_get(&named_zones, lower_case(name, room));
    if (zone && !zone->is_loaded) load_transitions(zone);
    pthread_mutex_unlock(&zones_lock);
    return latest = zone;
}

/* As PostgreSQL names it: "<+05:30>-05:30". */
static void name_fixed_zone(TimeZone *zone) {
    int seconds = abs(zone->first_offset);
    char clock[20];
    snprintf(clock, sizeof clock, "%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60,
             seconds % 60);
    int length = seconds % 60 ? 8 : seconds % 3600 ? 5 : 2;
    bool is_west = zone->first_offset < 0;
    snprintf(zone->name, sizeof zone->name, "<%c%.*s>%c%.*s", is_west ? '-' : '+', length, clock,
             is_west ? '+' : '-', length, clock);
}

Error *time_zone_at_offset(int64_t seconds, const TimeZone **out) {
    *out = &utc;
    if (!seconds) return NULL;
    if (magnitude_of(seconds) >= ZONE_OFFSET_SECONDS_END)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "time zone offset out of range");
    pthread_mutex_lock(&zones_lock);
    TimeZone *zone = map_put(&fixed_zones, KEY_OF(seconds));
    if (!zone->is_loaded) {
        *zone = (TimeZone){.first_offset = (int32_t)seconds, .is_loaded = true};
        name_fixed_zone(zone);
    }
    pthread_mutex_unlock(&zones_lock);
    *out = zone;
    return NULL;
}

/* "UTC+3", "<+03>-03" or "+03:30", in which POSIX counts to the west. */
static bool read_posix_offset(Str rest, int64_t *seconds) {
    if (peek(rest, 0) == '<') {
        const char *end = memchr(rest.data, '>', rest.length);
        if (!end) return false;
        rest = str_skip(rest, end + 1 - rest.data);
    } else {
        take_letters(&rest);
    }
    int sign = take_sign(&rest) ? 1 : -1;
    *seconds = 0;
    for (int unit = 3600; unit; unit /= 60) {
        uint64_t part = 0;
        if (!take_digits(&rest, 2, &part) || part >= 60) return false;
        *seconds += sign * (int64_t)part * unit;
        if (!take_byte(&rest, ':')) break;
    }
    return !rest.length;
}

static Error *find_by_rule(Str name, const TimeZone **out) {
    *out = &utc;
    if (word_is_among(name, "utc z zulu uct etc/utc")) return NULL;
    int64_t seconds;
    if (read_posix_offset(name, &seconds)) return time_zone_at_offset(seconds, out);
    const TimeZone *zone = find_named(name);
    if (zone) {
        *out = zone;
        return NULL;
    }
    name = quotable(name);
    Error *error = error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "time zone \"%.*s\" not recognized",
                             STR_ARG(name));
    return error_hint(error, "Use a name such as 'Europe/Berlin'.");
}

Error *time_zone_find(Str name, const TimeZone **out) {
    name = str_trim(name);
    PlainDecimal hours;
    if (!read_plain_decimal(name, &hours) || hours.digits > UINT32_MAX)
        return find_by_rule(name, out);
    int64_t seconds = (int64_t)(hours.digits * 3600 / powers_of_ten[hours.scale]);
    return time_zone_at_offset(hours.negative ? -seconds : seconds, out);
}

Error *time_zone_find_for_value(Str name, const TimeZone **out) {
    name = str_trim(name);
    if (word_is_among(name, "utc gmt")) return time_zone_at_offset(0, out);
    for (size_t i = 0; i < COUNT_OF(abbreviations) && name.length <= 4; i++)
        if (word_is_among(name, abbreviations[i].names))
            return time_zone_at_offset(abbreviations[i].minutes * 60, out);
    return find_by_rule(name, out);
}

Error *zone_cache_find(ZoneCache *cache, Str name) {
    if (cache->zone && str_equal(cache->name, name)) return NULL;
    const TimeZone *zone;
    TRY(time_zone_find_for_value(name, &zone));
    *cache = (ZoneCache){name, zone};
    return NULL;
}

bool time_zone_is_fixed(const TimeZone *zone) {
    return !zone->transitions.count;
}

int32_t time_zone_offset(const TimeZone *zone, int64_t instant) {
    const Transition *last = zone->transitions.items;
    if (!last || instant < last->instant) return zone->first_offset;
    if (instant >= LOADED_END)
        instant = LOADED_END - CYCLE_MICROS + (instant - LOADED_END) % CYCLE_MICROS;
    for (size_t count = zone->transitions.count; count > 1; count -= count / 2)
        if (last[count / 2].instant <= instant) last += count / 2;
    return last->offset;
}

int64_t time_zone_to_local(const TimeZone *zone, int64_t instant) {
    if (!timestamp_is_finite(instant)) return instant;
    return instant + time_zone_offset(zone, instant) * MICROS_PER_SECOND;
}

int64_t time_zone_to_instant(const TimeZone *zone, int64_t local) {
    if (!timestamp_is_finite(local)) return local;
    int32_t later = time_zone_offset(zone, local + MICROS_PER_DAY);
    int64_t instant = local - later * MICROS_PER_SECOND;
    if (time_zone_offset(zone, instant) == later) return instant;
    return local - time_zone_offset(zone, local - MICROS_PER_DAY) * MICROS_PER_SECOND;
}
