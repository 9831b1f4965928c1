#include "common/protobuf.h"
#include "frontend/catalog/catalog.h"

#include <criterion/criterion.h>

static Catalog *make_catalog(void) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__Relation *relations[100];
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        relations[i] = PB_NEW(&arena, relation);
        relations[i]->id = RELATION_FIRST_USER + i;
        relations[i]->name = arena_printf(&arena, "t%zu", i);
    }
    Pb__Parameter *parameter = PB_NEW(&arena, parameter);
    parameter->name = "barrier_interval_ms";
    parameter->value = 250;
    Pb__Catalog *proto = PB_NEW(&arena, catalog);
    proto->version = 7;
    proto->n_relations = COUNT_OF(relations);
    proto->relations = relations;
    proto->n_parameters = 1;
    proto->parameters = &parameter;
    return catalog_new(proto);
}

Test(catalog, outlives_its_message_and_its_first_reference) {
    Catalog *first = make_catalog();
    AUTO(catalog_unref) Catalog *catalog = catalog_ref(first);
    catalog_unref(first);
    cr_expect_eq(catalog_contents(catalog)->version, 7);
    cr_expect_eq(catalog_find(catalog, "t42")->id, RELATION_FIRST_USER + 42);
    cr_expect_str_eq(catalog_find_id(catalog, RELATION_FIRST_USER + 99)->name, "t99");
    cr_expect_eq(catalog_find_parameter(catalog, "barrier_interval_ms")->value, 250);
}

Test(catalog, finds_nothing_else) {
    AUTO(catalog_unref) Catalog *catalog = make_catalog();
    cr_expect_null(catalog_find(catalog, "T42"));
    cr_expect_null(catalog_find_id(catalog, RELATION_FIRST_USER + 100));
    cr_expect_null(catalog_find_parameter(catalog, "barrier"));
}
