/* JSON as a VARIANT. */
#pragma once

#include "column/variant_builder.h"
#include "formats/json/json_parse.h"

/* As in Spark, a number is an integer if it fits, else a decimal if it has no exponent and fits,
 * else a double. */
Status variant_add_json(VariantBuilder *builder, const Json *node, Error *err);
