#include <new>
#include <simdjson.h>
#include <vector>

extern "C" {
#include "inputs/json_stream.h"
#include "inputs/kineto_batch.h"
}

#define INLINE inline __attribute__((always_inline))

namespace json = simdjson::ondemand;

static_assert(TC_BATCH_PADDING > simdjson::SIMDJSON_PADDING, "the bracket and the padding fit");

struct tc_batch {
    json::parser parser;
    std::vector<tc_kineto_event> events;
};

namespace
{

// The containers around an event's values: the document, "traceEvents" and the event.
constexpr int EVENT_DEPTH = 3;

// Short loops over bytes cost a missed branch each, so text is searched 16 bytes at a time.
// The padding makes that safe at its end.
using Bytes = unsigned char __attribute__((vector_size(16)));

template <typename Test> const char *find(const char *at, Test test)
{
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte is the lowest");
    for (;; at += sizeof(Bytes)) {
        Bytes bytes;
        uint64_t halves[2];

        memcpy(&bytes, at, sizeof bytes);
        auto matches = test(bytes);
        memcpy(halves, &matches, sizeof halves);
        if (halves[0])
            return at + __builtin_ctzll(halves[0]) / 8;
        if (halves[1])
            return at + 8 + __builtin_ctzll(halves[1]) / 8;
    }
}

INLINE const char *skip_digits(const char *at)
{
    return find(at, [](Bytes bytes) { return Bytes(bytes - '0') > 9; });
}

INLINE const char *find_quote_or_escape(const char *at)
{
    return find(at, [](Bytes bytes) { return (bytes == '"') | (bytes == '\\'); });
}

// simdjson checks only the values that it converts, and it would convert to a double.
INLINE bool read_number(std::string_view token, tc_text &text)
{
    const char *digits = token.data() + (token[0] == '-');
    const char *at = *digits == '0' ? digits + 1 : skip_digits(digits);

    if (at != digits && *at == '.')
        at = skip_digits(digits = at + 1);
    if (at != digits && (*at == 'e' || *at == 'E'))
        at = skip_digits(digits = at + 1 + (at[1] == '+' || at[1] == '-'));
    text = {token.data(), size_t(at - token.data())};
    return at != digits && (text.length == token.size() || tc_is_json_space(*at));
}

tc_text trimmed(std::string_view token)
{
    tc_text text = {token.data(), token.size()};

    while (tc_is_json_space(text.at[text.length - 1]))
        text.length--;
    return text;
}

INLINE bool read_string(json::value &value, std::string_view token, tc_text &text)
{
    std::string_view unescaped;

    text.at = token.data() + 1;
    text.length = size_t(find_quote_or_escape(text.at) - text.at);
    if (text.at[text.length] == '"')
        return true;
    if (value.get_string().get(unescaped))
        return false;
    text = {unescaped.data(), unescaped.size()};
    return true;
}

// Keys with escapes are too rare to be worth reading here.
INLINE bool read_key(json::field &field, tc_text &key)
{
    key.at = field.key().raw();
    key.length = size_t(find_quote_or_escape(key.at) - key.at);
    return key.at[key.length] == '"';
}

int no_field(tc_text)
{
    return TC_FIELD_UNUSED;
}

bool read_container(json::value &value, bool is_object, int field, int depth,
                    tc_kineto_event &event);

INLINE bool read_value(json::value &value, int field, int depth, tc_kineto_event &event)
{
    std::string_view token = value.raw_json_token();
    tc_text text;

    switch (token.data()[0]) {
    case '{':
    case '[':
        return depth < TC_JSON_MAX_DEPTH &&
               read_container(value, token[0] == '{', field, depth + 1, event);
    case 't':
    case 'f':
    case 'n':
        text = trimmed(token);
        return tc_text_is(text, "null") || tc_text_is(text, "true") || tc_text_is(text, "false");
    case '"':
        if (!read_string(value, token, text))
            return false;
        break;
    default:
        if (!read_number(token, text))
            return false;
    }
    tc_event_set(&event, field, text);
    return true;
}

template <int (*field_of)(tc_text)>
bool read_object(json::value &value, int depth, tc_kineto_event &event)
{
    json::object object;

    if (value.get_object().get(object))
        return false;
    for (auto member : object) {
        json::field field;
        tc_text key;

        if (std::move(member).get(field) || !read_key(field, key) ||
            !read_value(field.value(), field_of(key), depth, event))
            return false;
    }
    return true;
}

template <typename Reader> bool read_elements(json::array &array, Reader read)
{
    for (auto element : array) {
        json::value value;

        if (std::move(element).get(value) || !read(value))
            return false;
    }
    return true;
}

bool read_container(json::value &value, bool is_object, int field, int depth,
                    tc_kineto_event &event)
{
    json::array array;

    if (is_object)
        return field == TC_FIELD_ARGUMENTS ? read_object<tc_argument_field>(value, depth, event)
                                           : read_object<no_field>(value, depth, event);
    if (depth != EVENT_DEPTH + 2 || !tc_field_has_dimensions(field))
        field = TC_FIELD_UNUSED;
    return !value.get_array().get(array) && read_elements(array, [&](json::value &element) {
        return read_value(element, field, depth, event);
    });
}

bool read_events(tc_batch &batch, const char *text, size_t length)
{
    json::document document;
    json::array array;
    const char *rest;

    batch.events.clear();
    if (batch.parser.iterate(text, length, length + simdjson::SIMDJSON_PADDING).get(document) ||
        document.get_array().get(array))
        return false;
    bool ok = read_elements(array, [&](json::value &element) {
        tc_kineto_event &event = batch.events.emplace_back();

        tc_event_clear(&event);
        return read_object<tc_event_field>(element, EVENT_DEPTH, event);
    });
    // The array must have been closed by our bracket, not by one in the text.
    return ok && !batch.events.empty() &&
           document.current_location().get(rest) == simdjson::OUT_OF_BOUNDS;
}

} // namespace

tc_batch *tc_batch_new(void)
{
    return new (std::nothrow) tc_batch;
}

void tc_batch_free(tc_batch *batch)
{
    delete batch;
}

const tc_kineto_event *tc_batch_parse(tc_batch *batch, char *text, size_t length, size_t *count)
{
    size_t comma = 0;
    bool ok;

    while (comma < length && tc_is_json_space(text[comma]))
        comma++;
    if (comma == length || text[comma] != ',' || text[length - 1] != '}')
        return nullptr;
    text[comma] = '[';
    text[length] = ']';
    try {
        ok = read_events(*batch, text, length + 1);
    } catch (const std::bad_alloc &) {
        ok = false;
    }
    text[comma] = ',';
    *count = batch->events.size();
    return ok ? batch->events.data() : nullptr;
}
