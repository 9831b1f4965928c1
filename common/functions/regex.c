#include "common/functions/regex.h"

#include "common/functions/text.h"
#include "common/limits.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>

enum { CACHED_MAX = 64, STEPS_PER_BYTE = 256, STACK_BYTES_MIN = 32 << 10 };
/* Room for some 80 states at a time, which bounds the work for each character. */
enum { ONE_PASS_WORDS = 512 };

/* PCRE2 counts steps anew at each place where a match might start, so its limit does not bound a
 * search. These methods are tried in turn; the later ones pass over the text within the pattern. */
typedef enum Method {
    METHOD_QUICK,    // backtracks, for a few steps at each place
    METHOD_ONE_PASS, // does not backtrack, but tells only whether there is a match
    METHOD_THOROUGH, // backtracks, with one count for the whole text
    METHOD_COUNT,
} Method;

struct Regex {
    Buf pattern;
    unsigned flags;
    pcre2_code *codes[METHOD_COUNT]; // each is compiled when it is first needed
    pcre2_match_data *match;
    pcre2_match_context *context; // the thread's
};

typedef struct RegexCache {
    Regex *recent[CACHED_MAX]; // the latest first
    size_t count;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} RegexCache;

static void regex_free(Regex *regex) {
    buf_fini(&regex->pattern);
    for (size_t i = 0; i < METHOD_COUNT; i++) pcre2_code_free(regex->codes[i]);
    pcre2_match_data_free(regex->match);
    mem_free(regex);
}

static void cache_free(void *pointer) {
    RegexCache *cache = pointer;
    for (size_t i = 0; i < cache->count; i++) regex_free(cache->recent[i]);
    pcre2_match_context_free(cache->context);
    pcre2_jit_stack_free(cache->stack);
    mem_free(cache);
}

static pthread_key_t cache_key;

static void create_cache_key(void) {
    CHECK(pthread_key_create(&cache_key, cache_free) == 0);
}

static RegexCache *thread_cache(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_cache_key);
    RegexCache *cache = pthread_getspecific(cache_key);
    if (cache) return cache;
    cache = NEW(RegexCache);
    cache->context = pcre2_match_context_create(NULL);
    cache->stack = pcre2_jit_stack_create(STACK_BYTES_MIN, REGEX_STACK_BYTES_MAX, NULL);
    CHECK(cache->context && pthread_setspecific(cache_key, cache) == 0);
    pcre2_jit_stack_assign(cache->context, NULL, cache->stack);
    pcre2_set_heap_limit(cache->context, REGEX_STACK_BYTES_MAX >> 10);
    return cache;
}

static Error *compile(Str pattern, unsigned flags, Method method, pcre2_code **out) {
    AUTO(buf_fini) Buf source = {0};
    if (method != METHOD_QUICK)
        buf_printf(&source, "(?s:.*?)%s(?:", method == METHOD_THOROUGH ? "\\K" : "");
    // Each count would be a state of its own.
    if (method == METHOD_ONE_PASS) flags |= REGEX_AVOIDS_PLUS;
    TRY(regex_to_pcre(pattern, &flags, &source));
    if (method != METHOD_QUICK) buf_append_byte(&source, ')');
    uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX;
    if (method != METHOD_QUICK) options |= PCRE2_ANCHORED;
    if (flags & REGEX_IGNORES_CASE) options |= PCRE2_CASELESS;
    if (flags & REGEX_ANCHORS_AT_NEWLINE) options |= PCRE2_MULTILINE;
    if (!(flags & REGEX_STOPS_AT_NEWLINE)) options |= PCRE2_DOTALL;
    int code;
    size_t offset;
    const char *text = buf_cstring(&source);
    *out = pcre2_compile((PCRE2_SPTR)text, source.length, options, &code, &offset, NULL);
    if (!*out) {
        char reason[128];
        pcre2_get_error_message(code, (PCRE2_UCHAR *)reason, sizeof reason);
        return error_invalid_regex(reason);
    }
    // Where this fails, PCRE2 interprets.
    if (method != METHOD_ONE_PASS) pcre2_jit_compile(*out, PCRE2_JIT_COMPLETE);
    return NULL;
}

static Error *cache_add(RegexCache *cache, Str pattern, unsigned flags) {
    pcre2_code *code = NULL;
    TRY(compile(pattern, flags, METHOD_QUICK, &code));
    Regex *regex = NEW(Regex);
    *regex = (Regex){.flags = flags, .codes = {code}, .context = cache->context};
    regex->match = pcre2_match_data_create_from_pattern(code, NULL);
    CHECK(regex->match);
    buf_append_str(&regex->pattern, pattern);
    if (cache->count == CACHED_MAX) regex_free(cache->recent[--cache->count]);
    cache->recent[cache->count++] = regex;
    return NULL;
}

Error *regex_get(Str pattern, unsigned flags, Regex **out) {
    RegexCache *cache = thread_cache();
    size_t at = 0;
    while (at < cache->count && (cache->recent[at]->flags != flags ||
                                 !str_equal(buf_str(&cache->recent[at]->pattern), pattern)))
        at++;
    if (at == cache->count) {
        TRY(cache_add(cache, pattern, flags));
        at = cache->count - 1;
    }
    *out = cache->recent[at];
    for (; at; at--) cache->recent[at] = cache->recent[at - 1];
    cache->recent[0] = *out;
    return NULL;
}

size_t regex_group_count(const Regex *regex) {
    return pcre2_get_ovector_count(regex->match) - 1;
}

/* `outcome` is PCRE2's: not negative for a match. */
static Error *run(const RegexSearch *search, Method method, int *outcome) {
    Regex *regex = search->regex;
    pcre2_code **code = &regex->codes[method];
    if (!*code) TRY(compile(buf_str(&regex->pattern), regex->flags, method, code));
    PCRE2_SPTR text = (PCRE2_SPTR)search->text.data;
    size_t length = search->text.length, steps_max = STEPS_PER_BYTE;
    if (method == METHOD_THOROUGH) steps_max = REGEX_STEPS_MAX + STEPS_PER_BYTE * length;
    pcre2_set_match_limit(regex->context, MIN(steps_max, (size_t)INT32_MAX));
    if (method == METHOD_ONE_PASS) {
        int states[ONE_PASS_WORDS];
        *outcome = pcre2_dfa_match(*code, text, length, search->offset,
                                   PCRE2_NO_UTF_CHECK | PCRE2_DFA_SHORTEST, regex->match,
                                   regex->context, states, COUNT_OF(states));
    } else {
        *outcome = pcre2_match(*code, text, length, search->offset, PCRE2_NO_UTF_CHECK,
                               regex->match, regex->context);
    }
    return NULL;
}

static bool gave_up(int outcome) {
    return outcome < 0 && outcome != PCRE2_ERROR_NOMATCH;
}

Error *regex_next(RegexSearch *search) {
    Regex *regex = search->regex;
    search->found = false;
    if (search->offset > search->text.length) return NULL;
    if (!search->text.data) search->text = STR("");
    int outcome = 0;
    TRY(run(search, METHOD_QUICK, &outcome));
    if (gave_up(outcome)) {
        TRY(run(search, METHOD_ONE_PASS, &outcome));
        if (gave_up(outcome) || (outcome >= 0 && !search->only_tests))
            TRY(run(search, METHOD_THOROUGH, &outcome));
    }
    if (outcome == PCRE2_ERROR_NOMATCH) return NULL;
    if (outcome < 0)
        return error_hint(
            error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "regular expression takes too much work"),
            "Avoid repeating what can match the same text in several ways, as in (a+)+.");
    search->found = true;
    if (search->only_tests) return NULL;
    const size_t *ends = pcre2_get_ovector_pointer(regex->match);
    Str rest = str_skip(search->text, ends[1]);
    search->offset = ends[1];
    if (ends[0] == ends[1]) search->offset += rest.length ? first_character(rest).length : 1;
    return NULL;
}

Str regex_group(const RegexSearch *search, size_t group) {
    if (!search->found || group > regex_group_count(search->regex)) return (Str){0};
    const size_t *ends = pcre2_get_ovector_pointer(search->regex->match) + 2 * group;
    return ends[0] == PCRE2_UNSET ? (Str){0}
                                  : (Str){search->text.data + ends[0], ends[1] - ends[0]};
}
