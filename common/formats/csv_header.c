#include "common/formats/csv_header.h"

#include "common/formats/csv_syntax.h"

enum { TITLE_LINES_MAX = 20, NAMES_EXCERPT_BYTES = 120 };

/* The cell that names a field best. */
typedef struct Claim {
    size_t cell; // from 1
    Likeness likeness;
    bool is_contested;
} Claim;

static Field *field_of_cell(const Decoder *decoder, CsvCell cell, Likeness *likeness) {
    AUTO(buf_fini) Buf room = {0};
    Str name = cell.spelt;
    if (cell.quoting == CSV_QUOTED_WITH_QUOTES)
        name = csv_unescape(name, buf_extend(&room, name.length));
    *likeness = LIKE_IN_LETTERS;
    return decoder_find_field(decoder, str_trim(name), likeness);
}

static void lay_out(const Decoder *decoder, const char *at, const char *end, char delimiter,
                    CsvLayout *out) {
    *out = (CsvLayout){.delimiter = delimiter, .cells = out->cells};
    out->cells.count = 0;
    CsvRecord record = csv_read_record(at, end, delimiter);
    if (csv_is_broken(record.quoting)) return;
    AUTO(mem_free) Claim *claims = NEW_ARRAY(Claim, decoder->fields.count + 1);
    out->is_spaced = record.cells > 1;
    do {
        if (out->cells.count && *at != ' ') out->is_spaced = false;
        CsvCell cell = csv_read_cell(at, end, delimiter);
        at = cell.end + 1;
        vec_push(&out->cells, NULL);
        Likeness likeness;
        Field *field = field_of_cell(decoder, cell, &likeness);
        if (!field) continue;
        Claim *claim = &claims[field - decoder->fields.items];
        if (!claim->cell || likeness > claim->likeness)
            *claim = (Claim){out->cells.count, likeness};
        else if (likeness == claim->likeness)
            claim->is_contested = true;
    } while (out->cells.count < record.cells);
    for (size_t i = 0; i < decoder->fields.count; i++) {
        if (!claims[i].cell) continue;
        out->cells.items[claims[i].cell - 1] = &decoder->fields.items[i];
        out->matches++;
        if (claims[i].is_contested) out->ambiguous = &decoder->fields.items[i];
    }
}

void csv_layout_of_header(const Decoder *decoder, const char *at, const char *end, CsvLayout *out) {
    lay_out(decoder, at, end, decoder->format.delimiter, out);
    CsvLayout other = {0};
    for (const char *delimiter = CSV_USUAL_DELIMITERS;
         *delimiter && out->matches < decoder->fields.count; delimiter++) {
        lay_out(decoder, at, end, *delimiter, &other);
        if (other.matches <= out->matches) continue;
        CsvLayout worse = *out;
        *out = other;
        other = worse;
    }
    vec_fini(&other.cells);
}

static Error *no_header(const Decoder *decoder, Str first_line) {
    AUTO(buf_fini) Buf line = {0}, names = {0}, shown = {0};
    append_excerpt(&line, first_line, NAMES_EXCERPT_BYTES);
    VEC_EACH (field, &decoder->fields)
        buf_printf(&names, "%s%s", names.length ? ", " : "", field->name);
    append_excerpt(&shown, buf_str(&names), NAMES_EXCERPT_BYTES);
    return error_new(SQLSTATE_BAD_FILE_FORMAT,
                     "the header \"%s\" names none of the columns (%s); set the delimiter if it is "
                     "not '%c', or without_header = 'true' if there is no header",
                     buf_cstring(&line), buf_cstring(&shown), decoder->format.delimiter);
}

typedef struct Candidate {
    Str record;
    size_t matches;
    const Field *ambiguous;
} Candidate;

/* The record that names most fields, among those that have only titles above them. */
static Candidate best_candidate(const Decoder *decoder, Str text, Str *first) {
    const char *end = text.data + text.length;
    size_t lines = 0, widest_title = 0, fields = decoder->fields.count;
    Candidate best = {0};
    CsvLayout layout = {0};
    for (const char *at = text.data; at < end && lines <= TITLE_LINES_MAX;) {
        CsvRecord record = csv_read_record(at, end, decoder->format.delimiter);
        if (record.used_cells || csv_is_broken(record.quoting)) {
            csv_layout_of_header(decoder, at, end, &layout);
            record = csv_read_record(at, end, layout.delimiter);
            Str spelt = {at, record.end - at};
            if (!lines++) *first = spelt;
            bool names_all = layout.matches == fields;
            if (layout.matches > best.matches &&
                (record.used_cells > widest_title || (names_all && (fields > 1 || !best.matches))))
                best = (Candidate){spelt, layout.matches, layout.ambiguous};
            if (names_all) break;
            widest_title = MAX(widest_title, record.used_cells);
        }
        at = record.end + 1;
    }
    vec_fini(&layout.cells);
    return best;
}

Error *csv_find_header(Decoder *decoder, Str text, Preamble *out) {
    Str first = {0};
    Candidate best = best_candidate(decoder, text, &first);
    Str line = best.matches ? best.record : first;
    *out = (Preamble){.header = best.record};
    if (!line.data || line.data + line.length == text.data + text.length) return NULL;
    if (!str_is_text(line))
        return error_new(SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE,
                         "the header is not valid UTF-8; save the input as UTF-8 text");
    if (!best.matches) return no_header(decoder, first);
    if (best.ambiguous)
        return error_new(SQLSTATE_BAD_FILE_FORMAT, "the header names column \"%s\" twice",
                         best.ambiguous->name);
    out->is_complete = true;
    out->length = line.data + line.length + 1 - text.data;
    return NULL;
}
