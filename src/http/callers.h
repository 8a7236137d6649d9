/* Who a request is from: by its token, or by its client certificate. */
#pragma once

#include "http/server.h"

enum {
    TOKEN_HASH_SIZE = 32,
};

/* It keeps only a hash of its token. */
typedef struct {
    const char *title; /* "the alias east" */
    const char *common_name;
    bool has_token;
    unsigned char token_hash[TOKEN_HASH_SIZE];
} Caller;

/* The grantee must outlive the caller. */
bool caller_of_grantee(Caller *caller, const char *directory, const Grantee *grantee, Arena *arena,
                       Error *error);
Caller caller_of_token(const char *title, const char *token);

/* One with neither token nor certificate is any program, but no web page. Any thread may ask. */
bool caller_has_sent(const Caller *caller, const HttpRequest *request);

bool token_is_fit(const char *token);

/* An alias's password, if it is fit to be a token. */
bool token_of_alias(const char *directory, const char *alias, const char *domain, Arena *arena,
                    const char **token, Error *error);
