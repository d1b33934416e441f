#include "config.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/user_input.h"

#define BLANKS " \t\f\v"
#define DEFAULT_MAX_SIZE 2147483647
#define DEFAULT_MINFREE 5
#define MOST_ERRORS 20

struct parser {
    struct config *config;
    const char *path;
    uint32_t line;
    char *rest;
    unsigned errors;
    /* The lines before a file's first `instance` belong to that instance. */
    struct instance_config current;
};

static __attribute__((format(printf, 2, 3))) void complain(struct parser *parser,
                                                           const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_at(parser->path, parser->line, 0, "error", format, arguments);
    va_end(arguments);
    parser->errors++;
}

/* Returns an empty word at the end of the line, or at a comment. */
static char *next_word(struct parser *parser)
{
    char *word = parser->rest + strspn(parser->rest, BLANKS);

    if (*word == '#') {
        *word = '\0';
    }
    parser->rest = word + strcspn(word, BLANKS);
    if (*parser->rest != '\0') {
        *parser->rest++ = '\0';
    }
    return word;
}

static void take_size(struct parser *parser, uint64_t *size)
{
    const char *word = next_word(parser);
    uint64_t value = 0;

    if (*word != '\0' && !parse_size(word, &value)) {
        complain(parser, "'%s' is not a size such as 4096, 128k, 16M or 1G", word);
    } else if (word[0] == '0' && word[1] >= '0' && word[1] <= '9') {
        complain(parser, "'%s' could be octal or decimal; leave out the first 0", word);
    } else if (value > 0) {
        *size = value;
    }
}

static void free_instance(struct instance_config *instance)
{
    ARRAY_FOR (directive, instance->directives) {
        free(directive->subsystem);
        free(directive->event);
        free(directive->filter);
    }
    free(instance->directives.items);
    free(instance->file);
    free(instance->name);
    free(instance->saveto);
}

static void begin_instance(struct parser *parser)
{
    parser->current = (struct instance_config){
        .file = copy_text(parser->path), .max_size = DEFAULT_MAX_SIZE, .minfree = DEFAULT_MINFREE};
}

static void parse_instance(struct parser *parser, const char *name)
{
    if (parser->current.name != NULL) {
        ARRAY_PUSH(parser->config->instances, parser->current);
        begin_instance(parser);
    }
    if (!is_instance_name(name) || strcmp(name, "main") == 0) {
        complain(parser, "an instance's name has up to 31 letters, digits, _ and -, and is not "
                         "`main`");
    } else if (parser->config->instances.count >= CONFIG_MOST_INSTANCES) {
        complain(parser, "there are more than %d instances", CONFIG_MOST_INSTANCES);
    }
    ARRAY_FOR (other, parser->config->instances) {
        if (strcmp(other->name, name) == 0) {
            complain(parser, "the instance '%s' is also at %s:%u", name, other->file, other->line);
        }
    }
    parser->current.name = copy_text(name);
    parser->current.line = parser->line;
    take_size(parser, &parser->current.ring_bytes);
}

static void add_directive(struct parser *parser, enum directive_kind kind, const char *subsystem,
                          const char *event, const char *filter)
{
    if (parser->current.directives.count == CONFIG_MOST_DIRECTIVES) {
        complain(parser, "an instance has at most %d such lines", CONFIG_MOST_DIRECTIVES);
    }
    ARRAY_PUSH(parser->current.directives,
               (struct directive){kind, parser->line, copy_text(subsystem),
                                  event != NULL ? copy_text(event) : NULL,
                                  *filter != '\0' ? copy_text(filter) : NULL});
}

/* The rest of the line, up to a comment. A filter has # only inside quotes. */
static const char *take_filter(struct parser *parser)
{
    char *const filter = parser->rest + strspn(parser->rest, BLANKS);
    char *end = filter;

    for (char quote = 0; *end != '\0' && (*end != '#' || quote != 0); end++) {
        if (*end == quote || (quote == 0 && (*end == '"' || *end == '\''))) {
            quote = (char)(quote == 0 ? *end : 0);
        }
    }
    while (end > filter && strchr(BLANKS, end[-1]) != NULL) {
        end--;
    }
    *end = '\0';
    parser->rest = end;
    return filter;
}

static bool is_name(const char *text)
{
    return is_pattern(text) && strpbrk(text, "./:!") == NULL;
}

static void parse_probe(struct parser *parser, enum directive_kind kind, char *probe)
{
    const char *filter = kind == DIRECTIVE_ENABLE ? take_filter(parser) : "";
    char *event = strpbrk(probe, "/:");

    if (event == NULL) {
        complain(parser, "'%s' should be SUBSYSTEM/EVENT or SUBSYSTEM/all", probe);
        return;
    }
    *event++ = '\0';
    if (!is_name(probe) || !is_name(event)) {
        complain(parser, "'%s/%s' is not the name of an event", probe, event);
        return;
    }
    add_directive(parser, kind, probe, strcasecmp(event, "all") == 0 ? NULL : event, filter);
}

static void parse_saveto(struct parser *parser, const char *path)
{
    if (parser->current.saveto != NULL) {
        complain(parser, "this instance already has a saveto");
        return;
    }
    if (*path == '"' || *path == '\'' || *path == '~') {
        complain(parser, "a path is taken as it is, so it cannot start with %c", *path);
    }
    ARRAY_FOR (other, parser->config->instances) {
        if (other->saveto != NULL && strcmp(other->saveto, path) == 0) {
            complain(parser, "the instance '%s' also saves to %s", other->name, path);
        }
    }
    parser->current.saveto = copy_text(path);
    take_size(parser, &parser->current.max_size);
}

static void parse_minfree(struct parser *parser, char *percent)
{
    char *const last = percent + strlen(percent) - 1;

    if (*last == '%') {
        *last = '\0';
    }
    if (!parse_whole_number(percent, &parser->current.minfree) || parser->current.minfree > 100) {
        complain(parser, "minfree takes a whole percentage from 0 to 100, not '%s'", percent);
    }
}

static void parse_line(struct parser *parser)
{
    enum {
        INSTANCE,
        MODPROBE,
        ENABLE,
        DISABLE,
        SAVETO,
        MINFREE,
        VERBS
    };
    static const char *const verbs[] = {"instance", "modprobe", "enable",
                                        "disable",  "saveto",   "minfree"};
    const unsigned errors_before = parser->errors;
    const char *word = next_word(parser);
    char *operand = next_word(parser);
    size_t verb = 0;

    while (verb < VERBS && strcasecmp(word, verbs[verb]) != 0) {
        verb++;
    }
    if (*word == '\0') {
        return;
    }
    if (verb == VERBS) {
        complain(parser, "'%s' is not instance, modprobe, enable, disable, saveto or minfree",
                 word);
    } else if (*operand == '\0') {
        complain(parser, "%s needs a value", word);
    } else if (verb == INSTANCE) {
        parse_instance(parser, operand);
    } else if (verb == MODPROBE) {
        add_directive(parser, DIRECTIVE_MODPROBE, operand, NULL, "");
    } else if (verb == SAVETO) {
        parse_saveto(parser, operand);
    } else if (verb == MINFREE) {
        parse_minfree(parser, operand);
    } else {
        parse_probe(parser, verb == ENABLE ? DIRECTIVE_ENABLE : DIRECTIVE_DISABLE, operand);
    }
    const char *extra = next_word(parser);
    if (*extra != '\0' && parser->errors == errors_before) {
        complain(parser, "'%s' is one word too many for %s", extra, verbs[verb]);
    }
}

bool config_parse(struct config *config, const char *path, char *text)
{
    struct parser parser = {.config = config, .path = path};

    begin_instance(&parser);
    while (parser.errors < MOST_ERRORS && (parser.rest = next_line(&text)) != NULL) {
        parser.line++;
        parse_line(&parser);
    }
    if (parser.current.name != NULL) {
        ARRAY_PUSH(config->instances, parser.current);
        return parser.errors == 0;
    }
    if (parser.errors == 0 && (parser.current.directives.count > 0 || parser.current.saveto)) {
        parser.line = 1;
        complain(&parser, "the file has no `instance NAME` line");
    }
    free_instance(&parser.current);
    return parser.errors == 0;
}

static int is_config_file(const struct dirent *entry)
{
    return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0 && entry->d_type != DT_DIR;
}

static bool load_config_file(struct config *config, const char *folder, const char *name)
{
    struct buffer path = {0};
    struct buffer text = {0};

    put_format(&path, "%s/%s", folder, name);
    const bool good =
        load_text(path.data, USER_FILE_LIMIT, &text) && config_parse(config, path.data, text.data);
    buffer_free(&path);
    buffer_free(&text);
    return good;
}

bool config_load_folder(struct config *config, const char *folder)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_config_file, alphasort);
    bool good = true;

    if (count < 0) {
        return report("%s: %m", folder);
    }
    for (int i = 0; i < count; i++) {
        good &= load_config_file(config, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return good && (config->instances.count > 0 ||
                    report("%s has no *.conf file that names an instance", folder));
}

void config_free(struct config *config)
{
    ARRAY_FOR (instance, config->instances) {
        free_instance(instance);
    }
    free(config->instances.items);
}
