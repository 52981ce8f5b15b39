/* The template reads lines, so the documents are first copied together, each as a line. Rows that
 * it reads go straight into vectors, the others into a builder, and the two are then interleaved.
 */
#include "formats/json/json_documents.h"

#include "column/text.h"
#include "formats/json/json_template.h"

struct JsonDocuments {
    Budget *budget;
    const Type *type;
    JsonRows *rows;
    JsonTemplate *template; /* NULL unless the type suits one */
};

static bool suits_template(const Type *type, const JsonOptions *options) {
    bool suits = type->kind == TYPE_STRUCT;
    for (size_t i = 0; i < type->field_count; i++)
        suits &= json_is_read_in_place(options, type->fields[i].type);
    return suits;
}

Status json_documents_create(Arena *arena, const Type *type, const JsonOptions *options,
                             JsonDocuments **out, Error *err) {
    TRY(ARENA_NEW(arena, *out, err));
    **out = (JsonDocuments){.budget = arena->budget, .type = type};
    JsonTemplateRequest request = {.type = type,
                                   .options = options,
                                   .skips_other_keys = !options->refuses_more_keys,
                                   .refused_column = options->corrupt_column};
    if (suits_template(type, options))
        TRY(json_template_create(arena, request, &(*out)->template, err));
    return json_rows_create(arena, type, options, &(*out)->rows, err);
}

static Status read_line(JsonDocuments *documents, Slice line, uint32_t row, bool *fits,
                        Error *err) {
    TRY(json_template_read(documents->template, &line, NULL, &row, row + 1, err));
    *fits = !line.size;
    return STATUS_OK;
}

/* `*out` stays NULL if some text is no UTF-8. */
static Status copy_lines(Budget *budget, const Vector *texts, Selection rows, Buffer **out,
                         Error *err) {
    SCOPED(buffer_release) Buffer *lines = NULL;
    size_t size = 1;
    FOR_EACH_ROW (row, rows)
        size += vector_string(texts, row).size + 1;
    TRY(buffer_create(budget, size, &lines, err));
    char *at = (char *)lines->data;
    FOR_EACH_ROW (row, rows) {
        Slice text = vector_string(texts, row);
        at = mempcpy(at, text.data, text.size);
        *at++ = '\n';
    }
    *at = '\0';
    if (text_is_utf8(buffer_slice(lines)))
        *out = TAKE(lines);
    return STATUS_OK;
}

static Status create_usual(JsonDocuments *documents, Buffer *lines, uint32_t count, Vector **out,
                           Error *err) {
    TRY(vector_create(documents->budget, documents->type, count, out, err));
    for (size_t i = 0; i < documents->type->field_count; i++) {
        const Type *type = documents->type->fields[i].type;
        TRY(vector_create(documents->budget, type, count, &(*out)->children[i], err));
        if (type->kind == TYPE_STRING)
            TRY(vector_keep_buffer((*out)->children[i], lines, err));
    }
    return json_template_start_batch(documents->template, (*out)->children, count, err);
}

/* `places` has each row's place among the others, or else ROW_NONE. `usual` may be NULL. */
static Status interleave(Budget *budget, const Vector *usual, VectorBuilder *others,
                         uint32_t *places, uint32_t count, Vector **out, Error *err) {
    SCOPED(vector_release) Vector *all = NULL;
    for (uint32_t i = 0; usual && i < count; i++)
        places[i] = places[i] == ROW_NONE ? builder_count(others) + i : places[i];
    if (usual)
        TRY(builder_append(others, usual, selection_all(count), err));
    TRY(builder_finish(others, &all, err));
    return vector_take(budget, all, (Selection){places, count}, out, err);
}

Status json_documents_read(JsonDocuments *documents, const Vector *texts, Selection rows,
                           uint32_t count, Vector **out, Error *err) {
    SCOPED(builder_destroy) VectorBuilder *others = NULL;
    SCOPED(buffer_release) Buffer *lines = NULL;
    SCOPED(vector_release) Vector *usual = NULL;
    SCOPED(memory_free) uint32_t *places = NULL;
    TRY(builder_create(documents->budget, documents->type, &others, err));
    TRY(MEMORY_ARRAY(documents->budget, places, count, err));
    memset(places, 0xff, count * sizeof *places);
    if (documents->template)
        TRY(copy_lines(documents->budget, texts, rows, &lines, err));
    if (lines)
        TRY(create_usual(documents, lines, count, &usual, err));
    size_t start = 0;
    FOR_EACH_ROW (row, rows) {
        Slice text = vector_string(texts, row);
        bool fits = false, is_null = vector_is_null(texts, row);
        if (lines && !is_null)
            TRY(read_line(documents, (Slice){(char *)lines->data + start, text.size + 1}, row,
                          &fits, err));
        start += text.size + 1;
        places[row] = fits ? ROW_NONE : builder_count(others);
        if (!fits)
            TRY(is_null ? builder_append_nulls(others, 1, err)
                        : json_rows_append(documents->rows, text, others, err));
    }
    if (usual)
        json_template_end_batch(documents->template);
    if (builder_count(others) == count)
        return builder_finish(others, out, err);
    if (!usual || builder_count(others))
        return interleave(documents->budget, usual, others, places, count, out, err);
    *out = TAKE(usual);
    return STATUS_OK;
}
