/* The shim over simdjson, whose On-Demand interface gives the spelling of numbers. */
#define SIMDJSON_EXCEPTIONS 0
#include <new>
#include <simdjson.h>

extern "C" {
#include "base/limits.h"
#include "formats/json/json_parse.h"
}

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

static_assert(simdjson::SIMDJSON_PADDING <= MEMORY_PADDING, "blocks are padded for simdjson");

struct JsonEngine {
    ondemand::parser parser;
};

namespace {

Slice to_slice(std::string_view text) {
    return Slice{text.data(), text.size()};
}

class TreeBuilder {
  public:
    TreeBuilder(JsonParser *parser, Error *err) : parser(parser), err(err) {}

    error_code add_document(ondemand::document &document) {
        SIMDJSON_TRY(add(document, Slice{"", 0}, 0));
        bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
        return at_end ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
    }

  private:
    JsonParser *parser;
    Error *err;
    size_t count = 0;

    template <typename Source> error_code add(Source &source, Slice key, int depth) {
        if (depth > LIMIT_JSON_DEPTH)
            return simdjson::DEPTH_ERROR;
        if (count == parser->capacity &&
            MEMORY_RESERVE(parser->budget, parser->nodes, parser->capacity, count + 16, err))
            return simdjson::MEMALLOC;
        size_t position = count++;
        Json node = {JSON_NULL, 1, key, Slice{"", 0}};
        ondemand::json_type type;
        SIMDJSON_TRY(source.type().get(type));
        if (type == ondemand::json_type::object) {
            node.kind = JSON_OBJECT;
            SIMDJSON_TRY(add_members(source.get_object(), depth + 1));
        } else if (type == ondemand::json_type::array) {
            node.kind = JSON_ARRAY;
            SIMDJSON_TRY(add_elements(source.get_array(), depth + 1));
        } else if (type == ondemand::json_type::string) {
            std::string_view text;
            SIMDJSON_TRY(source.get_string().get(text));
            node.kind = JSON_STRING;
            node.text = to_slice(text);
        } else {
            SIMDJSON_TRY(read_atom(source.raw_json_token(), type, &node));
        }
        node.span = static_cast<uint32_t>(count - position);
        parser->nodes[position] = node;
        return simdjson::SUCCESS;
    }

    error_code add_members(simdjson::simdjson_result<ondemand::object> object, int depth) {
        SIMDJSON_TRY(object.error());
        for (auto member : object) {
            std::string_view key;
            ondemand::value value;
            SIMDJSON_TRY(member.unescaped_key().get(key));
            SIMDJSON_TRY(member.value().get(value));
            SIMDJSON_TRY(add(value, to_slice(key), depth));
        }
        return simdjson::SUCCESS;
    }

    error_code add_elements(simdjson::simdjson_result<ondemand::array> array, int depth) {
        SIMDJSON_TRY(array.error());
        for (auto element : array) {
            ondemand::value value;
            SIMDJSON_TRY(element.get(value));
            SIMDJSON_TRY(add(value, Slice{"", 0}, depth));
        }
        return simdjson::SUCCESS;
    }

    static error_code read_atom(simdjson::simdjson_result<std::string_view> token,
                                ondemand::json_type type, Json *node) {
        std::string_view text;
        SIMDJSON_TRY(std::move(token).get(text));
        while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ')
            text.remove_suffix(1);
        node->text = to_slice(text);
        if (type == ondemand::json_type::number)
            node->kind = JSON_NUMBER;
        else if (text == "true" || text == "false")
            node->kind = JSON_BOOLEAN;
        else if (text != "null")
            return simdjson::INCORRECT_TYPE;
        return simdjson::SUCCESS;
    }
};

error_code parse(JsonParser *parser, Slice text, Error *err) {
    if (!parser->engine)
        parser->engine = new (std::nothrow) JsonEngine;
    if (!parser->engine)
        return simdjson::MEMALLOC;
    ondemand::document document;
    SIMDJSON_TRY(parser->engine->parser.iterate(text.data, text.size, text.size + MEMORY_PADDING)
                     .get(document));
    return TreeBuilder(parser, err).add_document(document);
}

} // namespace

void json_parser_release(JsonParser *parser) {
    delete parser->engine;
    parser->engine = nullptr;
    memory_free(&parser->nodes);
    parser->capacity = 0;
}

Status json_parse(JsonParser *parser, Slice text, const Json **out, Error *err) {
    error_code code = parse(parser, text, err);
    if (code == simdjson::MEMALLOC)
        return error_set(err, ERR_OUT_OF_MEMORY, "no memory is left for %zu bytes of JSON",
                         text.size);
    if (code != simdjson::SUCCESS)
        return error_set(err,
                         code == simdjson::DEPTH_ERROR ? ERR_LIMIT_EXCEEDED : ERR_MALFORMED_JSON,
                         "bad JSON: %s", simdjson::error_message(code));
    *out = parser->nodes;
    return STATUS_OK;
}
