#include "compute/operators/barrier_report.h"

void report_late_rows(BarrierReport *report, const Pb__WorkId *write, uint64_t count) {
    Pb__WriteReport *entry = PB_NEW(&report->arena, write_report);
    entry->write = arena_copy(&report->arena, write, sizeof *write);
    entry->casualties = PB_NEW(&report->arena, casualties);
    entry->casualties->late_rows = count;
    arena_push(&report->arena, &report->writes, entry);
}

void report_watermark(BarrierReport *report, TableId id, int64_t value) {
    Pb__SharedWatermark *entry = PB_NEW(&report->arena, shared_watermark);
    entry->id = id;
    entry->value = value;
    arena_push(&report->arena, &report->watermarks, entry);
}

int64_t barrier_watermark(const Pb__Barrier *barrier, TableId id) {
    for (size_t i = 0; i < barrier->n_watermarks; i++)
        if (barrier->watermarks[i]->id == id) return barrier->watermarks[i]->value;
    return WATERMARK_NONE;
}

static void add_casualties(Pb__Casualties *sum, const Pb__Casualties *more) {
    sum->late_rows += more->late_rows;
    sum->rejected_rows += more->rejected_rows;
    sum->failed_expressions += more->failed_expressions;
}

void report_merge(BarrierReport *report, const BarrierReport *other) {
    add_casualties(&report->of_sources, &other->of_sources);
    add_casualties(&report->of_tables, &other->of_tables);
    VEC_EACH (entry, &other->writes)
        report_late_rows(report, (*entry)->write, (*entry)->casualties->late_rows);
    VEC_EACH (entry, &other->watermarks) report_watermark(report, (*entry)->id, (*entry)->value);
}

static Pb__Casualties *casualties_to_proto(Arena *arena, const Pb__Casualties *counts) {
    Pb__Casualties *proto = PB_NEW(arena, casualties);
    add_casualties(proto, counts);
    return proto;
}

Pb__BarrierCollected report_to_proto(BarrierReport *report, Epoch epoch) {
    Pb__BarrierCollected proto = PB__BARRIER_COLLECTED__INIT;
    proto.epoch = epoch;
    proto.writes = report->writes.items;
    proto.n_writes = report->writes.count;
    proto.watermarks = report->watermarks.items;
    proto.n_watermarks = report->watermarks.count;
    proto.of_sources = casualties_to_proto(&report->arena, &report->of_sources);
    proto.of_tables = casualties_to_proto(&report->arena, &report->of_tables);
    return proto;
}

void report_fini(BarrierReport *report) {
    arena_fini(&report->arena);
    *report = (BarrierReport){0};
}
