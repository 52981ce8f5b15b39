/* The nodes of a tree that may be statements: SQL text with markers, and a DataFrame's writer. */
#include "syntax/tree_reading.h"

#include "base/name.h"
#include "syntax/parser.h"

static Status add_parameter(TreeReader *reader, Slice name, AstParameter parameter,
                            AstParameters *out) {
    if (!out->names)
        TRY(ARENA_NEW(reader->arena, out->names, reader->err));
    if (name.size) {
        const char *kept;
        size_t earlier;
        TRY(arena_text(reader->arena, name, &kept, reader->err));
        if (name_index_find(out->names, kept, &earlier))
            return tree_error(reader, "the name `%s` is given twice", kept);
        TRY(name_index_add(reader->arena, out->names, kept, out->count, reader->err));
    }
    return LIST_PUSH(reader->arena, *out, parameter, reader->err);
}

static Status read_parameters(TreeReader *reader, Script *script) {
    const Json *markers = tree_field(reader, "parameters"), *relations;
    if (markers && markers->kind != JSON_ARRAY && markers->kind != JSON_OBJECT)
        return tree_error(reader, "`parameters` must be an array or an object");
    FOR_EACH_JSON (index, markers) {
        TreeNode *node;
        TRY(tree_use(reader, index, &node));
        if (node->role != ROLE_EXPRESSION && node->role != ROLE_RELATION)
            return tree_error(reader, "a parameter must be an expression or a relation");
        AstParameter parameter = node->role == ROLE_RELATION
                                     ? (AstParameter){.relation = node->relation}
                                     : (AstParameter){.expr = node->expr};
        TRY(add_parameter(reader, index->key, parameter, &script->parameters));
    }
    TRY(tree_field_of(reader, "relations", JSON_OBJECT, &relations));
    FOR_EACH_JSON (index, relations) {
        AstParameter parameter = {0};
        TRY(tree_relation_at(reader, index, &parameter.relation));
        TRY(add_parameter(reader, index->key, parameter, &script->relations));
    }
    return STATUS_OK;
}

static Status read_target(TreeReader *reader, AstStatement *statement) {
    const Json *ids;
    TRY(tree_field_of(reader, "target", JSON_ARRAY, &ids));
    FOR_EACH_JSON (element, ids) {
        int64_t id;
        TRY(tree_integer_at(reader, element, &id));
        TRY(LIST_PUSH(reader->arena, statement->target_ids, id, reader->err));
    }
    return STATUS_OK;
}

static Status read_sql(TreeReader *reader) {
    const char *text = "";
    AstStatement *statement;
    TRY(tree_text(reader, "text", &text));
    Script script = script_of(slice_of(text));
    TRY(read_parameters(reader, &script));
    TRY(tree_integer(reader, "seed", &script.seed));
    TRY(parse_statement(reader->arena, &script, &statement, reader->err));
    if (!statement)
        return error_set(reader->err, ERR_PARSE_EMPTY_STATEMENT, "the statement is empty");
    script_skip_empty(&script);
    if (script.rest.size)
        return error_at(script.position, reader->err, ERR_PARSE_SYNTAX_ERROR,
                        "syntax error: only one statement can be given here");
    TRY(read_target(reader, statement));
    if (statement->kind == AST_QUERY) {
        reader->node.relation->input = statement->query;
    } else {
        reader->node.role = ROLE_STATEMENT;
        reader->node.statement = statement;
    }
    return STATUS_OK;
}

static Status read_write(TreeReader *reader) {
    TRY(ARENA_NEW(reader->arena, reader->node.statement, reader->err));
    AstStatement *statement = reader->node.statement;
    AstWrite *write = &statement->write;
    size_t method = 0, mode = SAVE_ERROR;
    statement->kind = AST_WRITE;
    TRY(tree_relation(reader, "input", &statement->query));
    TRY(tree_expr(reader, "condition", &statement->condition));
    TRY(tree_table_name(reader, "table", &statement->name));
    TRY(tree_choice(reader, "method",
                    "save save_as_table insert_into create replace create_or_replace append "
                    "overwrite overwrite_partitions",
                    &method));
    TRY(tree_choice(reader, "mode", "error ignore append overwrite", &mode));
    write->method = (AstWriteMethod)method;
    write->mode = (AstSaveMode)mode;
    if (method != WRITE_SAVE && !statement->name.parts.count)
        return tree_error(reader, "this `method` needs a `table`");
    if ((method == WRITE_OVERWRITE) != (statement->condition != NULL))
        return tree_error(reader, "the method `overwrite`, and no other, has a `condition`");
    TRY(tree_text(reader, "path", &write->path));
    TRY(tree_text(reader, "format", &write->format));
    TRY(tree_names(reader, "partition_by", &write->partitioning));
    TRY(tree_names(reader, "cluster_by", &write->clustering));
    TRY(tree_properties(reader, "options", &write->options));
    return tree_properties(reader, "properties", &write->properties);
}

const TreeKind TREE_STATEMENTS[] = {
    /* A query is the input of a sort without keys, which carries the `id`. */
    {"sql", ROLE_RELATION, "text parameters? relations? target? seed?", read_sql, AST_SORT},
    {"write", ROLE_STATEMENT,
     "input method condition? path? table? format? mode? partition_by? cluster_by? options? "
     "properties?",
     read_write, 0},
    {0},
};
