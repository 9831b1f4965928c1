#include "frontend/cluster/cluster.h"

enum {
    ROWS_PER_APPEND_POINT = 2 * CHUNK_ROWS_MAX,
    /* Odd, so that it visits every vnode. */
    VNODE_STRIDE = 157,
};

typedef struct AppendPoint {
    Vnode vnode;
    size_t rows;
} AppendPoint;

void cluster_init(Cluster *cluster, struct event_base *events, Mailbox *mailbox) {
    *cluster = (Cluster){.scheduler.events = events,
                         .snapshots.board = &cluster->board,
                         .append_points = MAP_OF(AppendPoint)};
    switchboard_init(&cluster->board, mailbox);
    table_turns_init(&cluster->turns);
}

void cluster_fini(Cluster *cluster) {
    map_fini(&cluster->append_points);
    table_turns_fini(&cluster->turns);
    snapshot_source_fini(&cluster->snapshots);
    switchboard_fini(&cluster->board);
    fiber_pool_fini(&cluster->scheduler.fibers);
}

Vnode cluster_append_vnode(Cluster *cluster, const Placement *placement, RelationId table,
                           size_t rows) {
    AppendPoint *point = map_put(&cluster->append_points, KEY_OF(table));
    if (point->rows >= ROWS_PER_APPEND_POINT) {
        size_t next_worker = (placement->owners[point->vnode] + 1) % placement->worker_count;
        do point->vnode += VNODE_STRIDE;
        while (placement->owners[point->vnode] != next_worker);
        point->rows = 0;
    }
    point->rows += rows;
    return point->vnode;
}
