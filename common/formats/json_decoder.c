/* JSON Lines.
 *
 * A line is values with leads between them: `{"id":`, `, "name": ` and at last `}` with the line
 * feed. Each distinct lead is parsed once and remembers the leads that have followed it. So in a
 * line that is laid out like an earlier one, a single comparison checks the punctuation, passes the
 * blanks and finds the key's column. */
#include "common/formats/json_values.h"
#include "common/hash.h"
#include "common/types/time_zone.h"

enum {
    LEAD_BYTES_MAX = 96, // within the padding; longer ones are parsed each time
    LEADS_MAX = 8192,    // keys may be data, and never come again
};

typedef enum LeadKind { LEAD_TO_FIELD, LEAD_TO_UNKNOWN, LEAD_TO_END, LEAD_BLANK_LINE } LeadKind;

typedef struct Lead {
    char head[sizeof(Lanes)];
    uint32_t head_bits; // one for each byte of `head` that counts
    uint32_t length;
    struct Lead *next[2]; // the latest first
    Field *field;
    LeadKind kind;
    bool is_exact; // the key has the case of the field's name
    const char *bytes;
} Lead;

typedef struct JsonDecoder {
    Decoder base;
    Map leads;
    Lead line_start; // matches nothing, so it also stands where nothing has followed yet
    Lead passing;    // one that is not remembered
    /* Rises by 2 with each line. A field takes it, plus 1 if the key was exact. */
    uint64_t stamp;
    JsonFault fault;
} JsonDecoder;

static Lead unlinked_lead(JsonDecoder *json) {
    return (Lead){.head_bits = UINT32_MAX, .next = {&json->line_start, &json->line_start}};
}

static void forget_leads(JsonDecoder *json) {
    map_fini(&json->leads);
    json->line_start = unlinked_lead(json);
}

static void json_open(Decoder *decoder) {
    JsonDecoder *json = (JsonDecoder *)decoder;
    json->leads = MAP_OF(Lead);
    forget_leads(json);
    if (decoder->format.time_mode == TIME_MODE_UTC_STRING) decoder->zone = time_zone_utc();
}

static void json_close(Decoder *decoder) {
    forget_leads((JsonDecoder *)decoder);
}

ALWAYS_INLINE bool lead_matches(const Lead *lead, const char *at) {
    uint32_t equal = lanes_bits(lanes_at(at) == lanes_at(lead->head));
    if ((equal & lead->head_bits) != lead->head_bits) return false;
    return LIKELY(lead->length <= sizeof lead->head) || memcmp(at, lead->bytes, lead->length) == 0;
}

/* Passes blanks, and the byte order marks that joining files leaves at the start of a line. */
static const char *skip_margin(const char *at) {
    return json_skip_blanks(memcmp(at, "\xef\xbb\xbf", 3) == 0 ? at + 3 : at);
}

static const char *parse_lead(const char *at, bool is_first, LeadKind *kind, JsonString *key,
                              JsonFault *fault) {
    at = is_first ? skip_margin(at) : json_skip_blanks(at);
    *kind = LEAD_BLANK_LINE;
    if (is_first && *at == '\n') return at + 1;
    if (is_first && *at != '{')
        return json_fail(fault, at,
                         *at == '[' ? "expected one object on each line, not an array"
                                    : "expected one object on each line");
    const char *closer = is_first ? json_skip_blanks(at + 1) : at;
    if (*closer == '}') {
        *kind = LEAD_TO_END;
        at = json_skip_blanks(closer + 1);
        return *at == '\n' ? at + 1 : json_fail(fault, at, "expected a line feed after the object");
    }
    if (!is_first && *at != ',') return json_fail(fault, at, "expected , or }");
    *kind = LEAD_TO_UNKNOWN;
    return json_read_key(at + 1, key, fault);
}

static void find_field_of_key(JsonDecoder *json, JsonString key, Lead *lead) {
    AUTO(buf_fini) Buf room = {0};
    Str name = key.spelt;
    if (key.has_escapes && !json_unescape(key.spelt, buf_extend(&room, name.length), &name)) return;
    Likeness likeness = LIKE_WITHOUT_CASE;
    lead->field = decoder_find_field(&json->base, name, &likeness);
    lead->is_exact = likeness == LIKE_EXACTLY;
    if (lead->field) lead->kind = LEAD_TO_FIELD;
}

/* The lead at `at`, when it is not the one that followed `previous` last. */
static Lead *find_lead(JsonDecoder *json, Lead *previous, const char *at) {
    Lead *lead = previous->next[1];
    if (!lead_matches(lead, at)) {
        LeadKind kind;
        JsonString key;
        const char *end = parse_lead(at, previous == &json->line_start, &kind, &key, &json->fault);
        if (!end) return NULL;
        Str bytes = {at, end - at};
        uint64_t hash = hash_bytes(bytes);
        lead = map_find(&json->leads, bytes, hash);
        if (!lead) {
            bool is_kept = bytes.length <= LEAD_BYTES_MAX && json->leads.count < LEADS_MAX;
            lead = is_kept ? map_upsert(&json->leads, bytes, hash, NULL) : &json->passing;
            *lead = unlinked_lead(json);
            lead->kind = kind;
            lead->length = bytes.length;
            if (kind == LEAD_TO_UNKNOWN) find_field_of_key(json, key, lead);
            if (!is_kept) return lead;
            memcpy(lead->head, at, sizeof lead->head);
            lead->head_bits = BIT(MIN(bytes.length, sizeof lead->head)) - 1;
            lead->bytes = map_key(&json->leads, lead).data;
        }
    }
    previous->next[1] = previous->next[0];
    previous->next[0] = lead;
    return lead;
}

/* Values that are spelt the usual way. NULL for any other, which has not been touched. */
ALWAYS_INLINE const char *decode_plain_value(Decoder *decoder, Field *field, size_t row,
                                             const char *at) {
    if (field->kind == FIELD_INTEGER) {
        bool is_negative = *at == '-';
        uint64_t value;
        const char *digits = at;
        if (UNLIKELY(is_negative)) digits++;
        const char *end = scan_digits(digits, field->digits_max, &value);
        if (UNLIKELY(!end || *end == '.' || (*end | 0x20) == 'e')) return NULL;
        if (UNLIKELY(*digits == '0' && end > digits + 1)) return NULL;
        field_set_integer(field, row, is_negative ? -(int64_t)value : (int64_t)value);
        return end;
    }
    if (*at != '"' || field->type == &type_jsonb) return NULL;
    const char *end = json_skip_plain(at + 1);
    if (UNLIKELY(*end != '"')) return NULL;
    field_set_text(decoder, field, row, (Str){at + 1, end - at - 1});
    // The slow path may make more of the string than its type does.
    if (UNLIKELY(field->misfit)) {
        field_unset(decoder, field);
        return NULL;
    }
    return end + 1;
}

/* Of two keys for one field the later counts, unless only the earlier is exact. */
static const char *decode_repeated(JsonDecoder *json, const Lead *lead, const char *at) {
    at = json_skip_blanks(at);
    if (lead->field->stamp > json->stamp + lead->is_exact) return json_skip_value(at, &json->fault);
    lead->field->stamp = json->stamp + lead->is_exact;
    field_unset(&json->base, lead->field);
    return json_decode_value(&json->base, lead->field, at, &json->fault);
}

static void set_missing_to_null(JsonDecoder *json) {
    VEC_EACH (field, &json->base.fields)
        if (field->stamp < json->stamp) field_set_null(&json->base, field);
}

static const char *reject_malformed(JsonDecoder *json, const char *line) {
    const char *end = rawmemchr(line, '\n');
    Error *reason =
        json_skip_blanks(json->fault.at) == end
            ? error_new(SQLSTATE_INVALID_TEXT_REPRESENTATION,
                        "invalid JSON: the line ends before its object does; each "
                        "object must be on one line")
            : error_new(SQLSTATE_INVALID_TEXT_REPRESENTATION, "invalid JSON at byte %td: %s",
                        json->fault.at - line + 1, json->fault.what);
    decoder_reject(&json->base, (Str){line, end - line}, reason);
    return end + 1;
}

ALWAYS_INLINE const char *decode_line(JsonDecoder *json, const char *line) {
    Decoder *decoder = &json->base;
    const uint64_t stamp = json->stamp += 2;
    const size_t row = decoder->row;
    size_t missing = decoder->fields.count;
    const char *at = line;
    Lead *lead = &json->line_start;
    do {
        lead = LIKELY(lead_matches(lead->next[0], at)) ? lead->next[0] : find_lead(json, lead, at);
        if (UNLIKELY(!lead)) break;
        at += lead->length;
        Field *field = lead->field;
        // A lead may have matched with fewer blanks at its end than this line has.
        if (LIKELY(field && field->stamp < stamp)) {
            field->stamp = stamp + lead->is_exact;
            missing--;
            const char *end = decode_plain_value(decoder, field, row, at);
            at = end ? end : json_decode_value(decoder, field, json_skip_blanks(at), &json->fault);
        } else if (lead->kind == LEAD_TO_END) {
            Str record = {line, at - 1 - line};
            if (missing) set_missing_to_null(json);
            if (UNLIKELY(decoder->misfits))
                decoder_reject(decoder, record, NULL);
            else
                decoder_accept(decoder, record);
            return at;
        } else if (lead->kind == LEAD_BLANK_LINE) {
            return at;
        } else {
            at = field ? decode_repeated(json, lead, at)
                       : json_skip_value(json_skip_blanks(at), &json->fault);
        }
    } while (at);
    return reject_malformed(json, line);
}

static const char *json_decode(Decoder *decoder, const char *at, const char *end) {
    JsonDecoder *json = (JsonDecoder *)decoder;
    if (json->leads.count >= LEADS_MAX) forget_leads(json);
    while (at < end && decoder_has_room(decoder)) at = decode_line(json, at);
    return at;
}

static size_t json_whole_records(UNUSED const Decoder *decoder, Str text) {
    const char *last = memrchr(text.data, '\n', text.length);
    return last ? last + 1 - text.data : 0;
}

static Tail json_judge_tail(UNUSED const Decoder *decoder, Str text) {
    JsonFault fault;
    const char *at = skip_margin(text.data);
    at = *at == '{' ? json_skip_value(at, &fault) : NULL;
    return at && *json_skip_blanks(at) == '\n' ? TAIL_COMPLETE : TAIL_PARTIAL;
}

const DecoderKind json_decoder = {
    .size = sizeof(JsonDecoder),
    .cuts_anywhere = true,
    .open = json_open,
    .decode = json_decode,
    .whole_records = json_whole_records,
    .judge_tail = json_judge_tail,
    .close = json_close,
};
