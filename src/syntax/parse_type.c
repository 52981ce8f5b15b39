/* Data types and column definitions. Which names are types is the binder's business. */
#include "syntax/grammar.h"

#include <ctype.h>
#include <limits.h>

#include "base/name.h"

#define INTERVAL_UNITS "YEAR|MONTH|DAY|HOUR|MINUTE|SECOND"

static Status parse_lower_word(Parser *p, const char **out) {
    const char *word;
    TRY(parse_identifier(p, &word));
    return name_lower(p->arena, word, out, p->err);
}

Status parse_interval_units(Parser *p, AstType *type) {
    if (!parser_sees(p, INTERVAL_UNITS))
        return unsupported(p, "an INTERVAL type without units");
    TRY(parse_lower_word(p, &type->first_unit));
    type->last_unit = type->first_unit;
    if (!parser_accept(p, "TO"))
        return STATUS_OK;
    if (!parser_sees(p, INTERVAL_UNITS))
        return syntax_error(p, "a unit of time");
    return parse_lower_word(p, &type->last_unit);
}

static Status parse_signed(Parser *p, int64_t *out) {
    bool is_negative = parser_accept(p, "-");
    Slice text = p->token->text;
    uint64_t size = 0;
    bool is_valid = p->token->kind == TOKEN_NUMBER;
    for (size_t i = 0; is_valid && i < text.size - ((text.data[text.size - 1] | 0x20) == 'l');
         i++) {
        is_valid = isdigit((unsigned char)text.data[i]) && size <= INT64_MAX / 10;
        size = size * 10 + (uint64_t)(text.data[i] - '0');
    }
    if (!is_valid || size > (uint64_t)INT64_MAX + is_negative)
        return syntax_error(p, "a BIGINT");
    p->token++;
    *out = (int64_t)(is_negative ? -size : size);
    return STATUS_OK;
}

/* After the word GENERATED. */
static Status parse_generated(Parser *p, AstField *field) {
    bool by_default = parser_accept(p, "BY DEFAULT");
    if (!by_default && parser_accept(p, "ALWAYS AS (")) {
        TRY(parse_expression(p, &field->generation));
        return parser_expect(p, ")");
    }
    TRY(parser_expect(p, by_default ? "AS IDENTITY" : "ALWAYS AS IDENTITY"));
    TRY(ARENA_NEW(p->arena, field->identity, p->err));
    *field->identity = (AstIdentity){.start = 1, .step = 1, .by_default = by_default};
    if (!parser_accept(p, "("))
        return STATUS_OK;
    bool has_start = false, has_step = false;
    for (;;) {
        if (!has_start && (has_start = parser_accept(p, "START WITH")))
            TRY(parse_signed(p, &field->identity->start));
        else if (!has_step && (has_step = parser_accept(p, "INCREMENT BY")))
            TRY(parse_signed(p, &field->identity->step));
        else
            return parser_expect(p, ")");
    }
}

Status parse_field_options(Parser *p, AstField *out) {
    for (;;) {
        TRY(parser_refuse(p, "CONSTRAINT|CHECK|PRIMARY KEY|UNIQUE|REFERENCES"));
        if (!out->not_null && parser_accept(p, "NOT NULL"))
            out->not_null = true;
        else if (!out->comment && parser_accept(p, "COMMENT"))
            TRY(parse_text(p, &out->comment));
        else if (!out->default_value && parser_accept(p, "DEFAULT"))
            TRY(parse_value(p, &out->default_value));
        else if (!out->generation && !out->identity && parser_accept(p, "GENERATED"))
            TRY(parse_generated(p, out));
        else
            return STATUS_OK;
    }
}

static Status parse_field(Parser *p, bool needs_type, AstField *out) {
    *out = (AstField){.position = p->token->position};
    TRY(parser_refuse(p, "PRIMARY KEY|FOREIGN KEY|CHECK (|UNIQUE ("));
    if (parser_sees(p, "CONSTRAINT") && token_is_name(p->token + 1) &&
        token_match(p->token + 2, "CHECK|PRIMARY|FOREIGN|UNIQUE"))
        return unsupported(p, "CONSTRAINT");
    TRY(parse_identifier(p, &out->name));
    if (parser_accept(p, ":") || needs_type ||
        (p->token->kind == TOKEN_WORD && !parser_sees(p, "COMMENT")))
        TRY(parse_type(p, &out->type));
    return parse_field_options(p, out);
}

Status parse_fields(Parser *p, bool needs_types, AstFields *out) {
    do {
        AstField field;
        TRY(parse_field(p, needs_types, &field));
        if (!field.type && parser_sees(p, "("))
            return unsupported(p, "partitioning by a function");
        TRY(LIST_PUSH(p->arena, *out, field, p->err));
    } while (parser_accept(p, ","));
    return STATUS_OK;
}

static Status parse_element(Parser *p, const char *name, AstType *parent) {
    AstField field = {.name = name, .position = p->token->position};
    TRY(parse_type(p, &field.type));
    return LIST_PUSH(p->arena, parent->fields, field, p->err);
}

static Status parse_nested_type(Parser *p, AstType *type) {
    bool is_struct = strcmp(type->name, "struct") == 0;
    if (is_struct && parser_accept(p, "<>|< >"))
        return STATUS_OK;
    TRY(parser_expect(p, "<"));
    if (is_struct) {
        TRY(parse_fields(p, true, &type->fields));
    } else if (strcmp(type->name, "array") == 0) {
        TRY(parse_element(p, "element", type));
    } else {
        TRY(parse_element(p, "key", type));
        TRY(parser_expect(p, ","));
        TRY(parse_element(p, "value", type));
    }
    return parser_expect(p, ">");
}

static Status parse_parameters(Parser *p, AstType *type) {
    do {
        int64_t parameter;
        TRY(parse_count(p, &parameter));
        type->parameters[type->parameter_count++] = (int)MIN(parameter, INT_MAX);
    } while (type->parameter_count < COUNT_OF(type->parameters) && parser_accept(p, ","));
    return parser_expect(p, ")");
}

Status parse_type(Parser *p, AstType **out) {
    if (!token_is_name(p->token))
        return syntax_error(p, "a type");
    AstType *type;
    TRY(ARENA_NEW(p->arena, type, p->err));
    *out = type;
    type->position = p->token->position;
    bool nested = parser_sees(p, "ARRAY|MAP|STRUCT");
    bool interval = parser_sees(p, "INTERVAL");
    if (parser_accept(p, "TIMESTAMP WITHOUT TIME ZONE"))
        type->name = "timestamp_ntz";
    else
        TRY(parse_lower_word(p, &type->name));
    if (interval)
        return parse_interval_units(p, type);
    if (nested) {
        TRY(parser_check_depth(p, ++p->depth));
        TRY(parse_nested_type(p, type));
        p->depth--;
    } else if (parser_accept(p, "(")) {
        TRY(parse_parameters(p, type));
    }
    return parser_refuse(p, "COLLATE");
}
