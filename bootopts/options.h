/* The one table of boot options. A test keeps docs/boot-options.md in step with it. */
#ifndef BOOTOPTS_OPTIONS_H
#define BOOTOPTS_OPTIONS_H

#include "bootopts/bootopts.h"
#include "bootopts/settings_text.h"

/* An option being applied, and where its effects go. */
struct bootopts_use {
    const struct bootopts_option *option;
    struct bootopts_word word;
    struct bootopts_settings *settings;
    struct bootopts *switches; /* NULL to leave them alone */
};

/* Returns NULL, or the text of a warning. */
typedef const char *bootopts_apply_fn(const struct bootopts_use *use);

struct bootopts_option {
    const char *name;
    const char *old_name; /* or NULL */
    const char *argument; /* as the manual shows it; starts with = if it is needed */
    bootopts_apply_fn *apply;
    const char *key; /* the setting that it stands for, or NULL */
    const char *meaning;
};

/* Ends with a NULL name. */
extern const struct bootopts_option bootopts_options[];

const struct bootopts_option *bootopts_find_option(struct ktrace_span name);
const char *bootopts_apply_option(const struct bootopts_use *use);

/* The options whose values have a grammar of their own, in compound.c. */
bootopts_apply_fn bootopts_apply_instance;
bootopts_apply_fn bootopts_apply_triggers;
bootopts_apply_fn bootopts_apply_probes;
bootopts_apply_fn bootopts_apply_boot_snapshot;

#endif
