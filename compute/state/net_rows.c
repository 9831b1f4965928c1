#include "compute/state/net_rows.h"

typedef struct NetRow {
    Weight weight;
} NetRow;

void net_rows_init(NetRows *net, const RowLayout *layout) {
    *net = (NetRows){.layout = layout, .weights = MAP_OF(NetRow)};
}

void net_rows_fini(NetRows *net) {
    map_fini(&net->weights);
    packed_rows_fini(&net->packed);
    vec_fini(&net->order);
}

void net_rows_add(NetRows *net, const Chunk *chunk) {
    CHECK(!net->order.count);
    rows_pack(&net->packed, net->layout, chunk);
    for (size_t i = 0; i < chunk->rows; i++) {
        NetRow *row = map_put(&net->weights, net->packed.rows.items[i]);
        row->weight += chunk_weight(chunk, i);
        if (!row->weight) map_remove(&net->weights, row);
    }
}

static void put_in_order(NetRows *net) {
    vec_reserve(&net->order, net->weights.count);
    size_t front = 0, back = net->order.count = net->weights.count;
    MAP_EACH (NetRow, row, &net->weights)
        net->order.items[row->weight < 0 ? front++ : --back] = row;
}

Chunk *net_rows_take(NetRows *net, Str packed[CHUNK_ROWS_MAX]) {
    if (!net->order.count) put_in_order(net);
    size_t count = MIN(net->order.count - net->taken, CHUNK_ROWS_MAX);
    if (!count) {
        map_fini(&net->weights);
        vec_fini(&net->order);
        net->taken = 0;
        return NULL;
    }
    const char *rows[CHUNK_ROWS_MAX];
    Weight weights[CHUNK_ROWS_MAX];
    for (size_t i = 0; i < count; i++) {
        const NetRow *row = net->order.items[net->taken++];
        packed[i] = map_key(&net->weights, row);
        rows[i] = packed[i].data;
        weights[i] = row->weight;
    }
    Chunk *chunk = rows_unpack(net->layout, columns_all(net->layout->schema.width), rows, count);
    chunk_set_weights(chunk, weights);
    return chunk;
}
