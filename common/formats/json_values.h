/* What any JSON value means in a column of any type. */
#pragma once

#include "common/formats/fields.h"
#include "common/formats/json_syntax.h"

/* Sets the field of the current row, and gives the value's end; or NULL if it is not JSON. */
const char *json_decode_value(Decoder *decoder, Field *field, const char *at, JsonFault *fault);
