#include "compute/storage/delta_object.h"

#include "common/bytes.h"
#include "common/hash.h"
#include "compute/storage/object_frame.h"

#include <lz4.h>

static const ObjectFormat delta_format = {{'T', 'M', 'K', 'D'}, 1};

enum {
    FLAG_KEEPS_HISTORY = 1,
    COMPRESSED_BLOCK_BYTES_MIN = 512,
    /* A commit waits for its delta, and LZ4 is slower than a disk, so only this much is tried. */
    COMPRESSION_EFFORT_BYTES = 8 << 20,
    COMPRESSION_ACCELERATION = 4,
    /* The blocks of a table that are left alone after one that did not compress. */
    SKIPS_AFTER_MISS = 32,
    /* Most deltas are fetched whole by the request for their frame. */
    FIRST_READ_BYTES = 4 << 10,
    TABLES_READ_AHEAD_BYTES = 4 << 20,
};

Pb__DeltaRange delta_id_to_proto(DeltaId id) {
    Pb__DeltaRange range = PB__DELTA_RANGE__INIT;
    range.generation = id.generation;
    range.node = id.node;
    range.first_sequence = id.sequence;
    range.count = 1;
    return range;
}

typedef struct Compressor {
    Arena results;
    Buf scratch;
    size_t tried_bytes;
    TableId missed_table;
    int skips;
} Compressor;

/* The block's records, compressed if that saves a third. */
static Str compress_block(Compressor *compressor, const DeltaBlock *block) {
    Str raw = buf_str(&block->records);
    if (block->owner || raw.length < COMPRESSED_BLOCK_BYTES_MIN ||
        compressor->tried_bytes + raw.length > COMPRESSION_EFFORT_BYTES)
        return raw;
    if (block->place.table == compressor->missed_table && compressor->skips-- > 0) return raw;
    compressor->tried_bytes += raw.length;
    size_t room = raw.length * 2 / 3;
    compressor->scratch.length = 0;
    char *to = buf_extend(&compressor->scratch, room);
    int length = LZ4_compress_fast(raw.data, to, raw.length, room, COMPRESSION_ACCELERATION);
    if (length > 0) return (Str){arena_copy(&compressor->results, to, length), length};
    compressor->missed_table = block->place.table;
    compressor->skips = SKIPS_AFTER_MISS;
    return raw;
}

/* hash_bytes of the two, joined. */
static uint64_t hash_joined(Str first, Str second) {
    if (!second.length) return hash_bytes(first);
    XXH3_state_t *state = XXH3_createState();
    CHECK(state);
    XXH3_64bits_reset(state);
    XXH3_64bits_update(state, first.data, first.length);
    XXH3_64bits_update(state, second.data, second.length);
    uint64_t hash = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return hash;
}

static void put_entry(Buf *head, const DeltaBlock *block, Str stored) {
    BUF_PUT(uint8_t, head, block->place.kind);
    buf_put_varint(head, table_relation(block->place.table));
    buf_put_varint(head, (uint32_t)block->place.table);
    BUF_PUT(uint8_t, head, block->place.vnode);
    buf_put_varint(head, stored.length + block->shared.length);
    buf_put_varint(head, block->records.length + block->shared.length);
    BUF_PUT(uint64_t, head, hash_joined(stored, block->shared));
}

Error *delta_upload(ObjectStore *objects, DeltaId id, const Delta *delta) {
    AUTO(buf_fini) Buf head = {0};
    buf_extend(&head, FRAME_BYTES);
    BUF_PUT(Epoch, &head, delta->epoch);
    BUF_PUT(uint8_t, &head, delta->keeps_history ? FLAG_KEEPS_HISTORY : 0);

    Compressor compressor = {0};
    AUTO(mem_free) Str *parts = NEW_ARRAY(Str, 1 + 2 * delta->blocks.count);
    size_t count = 1;
    VEC_EACH (block, &delta->blocks) {
        Str stored = parts[count++] = compress_block(&compressor, block);
        if (block->owner) parts[count++] = block->shared;
        put_entry(&head, block, stored);
    }
    frame_seal(delta_format, &head);
    parts[0] = buf_str(&head);

    ObjectName name = delta_object_name(id.generation, id.node, id.sequence);
    Error *error = objects->kind->put(objects, name.text, parts, count);
    arena_fini(&compressor.results);
    buf_fini(&compressor.scratch);
    return error;
}

static Error *fetch(DeltaReader *reader, uint64_t offset, uint64_t length) {
    reader->window.length = 0;
    reader->window_offset = offset;
    return reader->objects->kind->get(reader->objects, reader->name.text, offset, length,
                                      &reader->window);
}

static Error *parse_head(DeltaReader *reader, Str head) {
    Reader in = {head};
    reader->epoch = READ(Epoch, &in);
    reader->keeps_history = READ(uint8_t, &in) & FLAG_KEEPS_HISTORY;
    for (uint64_t offset = FRAME_BYTES + head.length; in.rest.length;) {
        IndexEntry entry = {.place.kind = READ(uint8_t, &in), .offset = offset};
        RelationId relation = read_varint(&in);
        entry.place.table = table_id(relation, read_varint(&in));
        entry.place.vnode = READ(uint8_t, &in);
        entry.stored_bytes = read_varint(&in);
        entry.raw_bytes = read_varint(&in);
        entry.checksum = READ(uint64_t, &in);
        if (entry.place.kind > BLOCK_STATE) return object_damaged(reader->name.text);
        vec_push(&reader->index, entry);
        offset += entry.stored_bytes;
    }
    return in.overrun ? object_damaged(reader->name.text) : NULL;
}

Error *delta_reader_open(DeltaReader *reader, ObjectStore *objects, DeltaId id) {
    *reader = (DeltaReader){objects, delta_object_name(id.generation, id.node, id.sequence)};
    TRY(fetch(reader, 0, FIRST_READ_BYTES));
    uint64_t claimed = frame_claimed_bytes(buf_str(&reader->window));
    if (claimed > FIRST_READ_BYTES) TRY(fetch(reader, 0, claimed));
    Str head;
    TRY(frame_open(delta_format, reader->name.text, buf_str(&reader->window), &head));
    return parse_head(reader, head);
}

static bool window_has(const DeltaReader *reader, const IndexEntry *entry) {
    return entry->offset >= reader->window_offset &&
           entry->offset + entry->stored_bytes <= reader->window_offset + reader->window.length;
}

static bool unpack_block(const IndexEntry *entry, const char *stored, Buf *out) {
    if (hash_bytes((Str){stored, entry->stored_bytes}) != entry->checksum) return false;
    if (entry->stored_bytes == entry->raw_bytes) {
        buf_append(out, stored, entry->raw_bytes);
        return true;
    }
    char *to = buf_extend(out, entry->raw_bytes);
    return LZ4_decompress_safe(stored, to, entry->stored_bytes, entry->raw_bytes) ==
           (int64_t)entry->raw_bytes;
}

Error *delta_reader_block(DeltaReader *reader, const IndexEntry *entry, size_t read_ahead_bytes,
                          Buf *out) {
    if (!window_has(reader, entry))
        TRY(fetch(reader, entry->offset, MAX(entry->stored_bytes, read_ahead_bytes)));
    if (!window_has(reader, entry) ||
        !unpack_block(entry, reader->window.data + (entry->offset - reader->window_offset), out))
        return object_damaged(reader->name.text);
    // Many readers are open at once, and none may sit on a large block that has been read.
    if (entry->stored_bytes > read_ahead_bytes) buf_fini(&reader->window);
    return NULL;
}

Error *delta_reader_tables(DeltaReader *reader, const VnodeSet *vnodes, Delta *out) {
    *out = (Delta){reader->epoch, reader->keeps_history};
    uint64_t end = 0;
    VEC_EACH (entry, &reader->index)
        if (entry->place.kind != BLOCK_STATE) end = entry->offset + entry->stored_bytes;
    VEC_EACH (entry, &reader->index) {
        if (entry->place.kind == BLOCK_STATE || !vnode_set_has(vnodes, entry->place.vnode))
            continue;
        vec_push(&out->blocks, (DeltaBlock){.place = entry->place});
        TRY(delta_reader_block(reader, entry, MIN(end - entry->offset, TABLES_READ_AHEAD_BYTES),
                               &vec_last(&out->blocks).records));
    }
    return NULL;
}

void delta_reader_fini(DeltaReader *reader) {
    vec_fini(&reader->index);
    buf_fini(&reader->window);
}
