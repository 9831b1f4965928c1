/* The parameters of PREPARE, and the arguments that EXECUTE gives them. */
#include "frontend/binder/binding.h"

Error *bind_parameter_type(const AstType *ast, const Type **out) {
    DeclaredType declared;
    TRY(bind_type(ast, &declared));
    *out = declared.type;
    return NULL;
}

Error *bind_arguments(const BindContext *context, AstVec arguments, const Type **types,
                      ExprVec *out) {
    Reads reads = {0};
    AUTO(chunks_fini) ChunkVec held = {0};
    Binder binder = binder_new(context, &reads, &held);
    TRY(bind_exprs(&binder, &(Clause){"EXECUTE parameters"}, arguments, out));
    for (size_t i = 0; i < out->count; i++) {
        int position = arguments.items[i]->position;
        TRY(coerce(&binder, position, types[i], CAST_ASSIGNMENT, &out->items[i]));
        TRY(evaluate(&binder, "EXECUTE parameters", position, &out->items[i]));
    }
    return NULL;
}
