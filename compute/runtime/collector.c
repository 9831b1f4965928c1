#include "compute/runtime/collector.h"

#include "common/thread.h"

void collector_add(Collector *collector, uint64_t generation, const Barrier *barrier) {
    LOCK(&collector->lock);
    VEC_EACH (part, barrier->parts) vec_push(&collector->parts, *part);
    barrier->parts->count = 0;
    report_merge(&collector->report, barrier->report);
    if (++collector->arrived < collector->workers) return;

    // Meta must hear that the epoch is collected before it hears that it is stored.
    Pb__BarrierCollected collected = report_to_proto(&collector->report, barrier->epoch);
    Pb__Envelope envelope = ENVELOPE(barrier_collected, BARRIER_COLLECTED, &collected);
    envelope.generation = generation;
    rpc_send(collector->control, ADDRESS_META, &envelope, NULL);
    store_submit(collector->store, barrier->epoch, barrier->message->keeps_history,
                 collector->parts.items, collector->parts.count);
    collector->arrived = collector->parts.count = 0;
    report_fini(&collector->report);
}

void collector_reset(Collector *collector) {
    LOCK(&collector->lock);
    VEC_EACH (part, &collector->parts) delta_writer_free(*part);
    vec_fini(&collector->parts);
    report_fini(&collector->report);
    collector->arrived = 0;
}
