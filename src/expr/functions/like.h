/* LIKE and ILIKE, whose variant is whether case is ignored. */
#pragma once

#include "expr/function.h"

Status bind_like(Binding *binding);
Status like_row(Call *call);
Status starts_with_row(Call *call);
