#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* the program has one of its own */

#include "base/error.h"
#include "base/memory.h"
#include "model/change.h"

/* Each file's tests. They return how many failed. */
int run_base_tests(void);
int run_debezium_tests(void);
int run_fold_tests(void);
int run_formula_tests(void);
int run_fuzz_corpus_tests(void);
int run_model_tests(void);
int run_monitoring_tests(void);
int run_mysql_binlog_tests(void);
int run_mysql_position_tests(void);
int run_oracle_assembler_tests(void);
int run_oracle_builder_tests(void);
int run_oracle_lob_tests(void);
int run_oracle_mining_tests(void);
int run_oracle_store_tests(void);
int run_oracle_value_tests(void);
int run_oracle_ddl_corpus_tests(void);
int run_oracle_ddl_tests(void);
int run_oracle_table_tests(void);
int run_oracle_target_tests(void);
int run_params_tests(void);
int run_postgres_tests(void);
int run_rule_tests(void);
int run_trail_tests(void);

/* A seeded generator: the next number below `bound`. */
uint32_t random_below(uint64_t *state, uint32_t bound);

Value text_value(const char *text);

/* A table of text columns, named by single letters, whose first `key_count` are its key. */
TableDef *make_table(int64_t id, const char *letters, size_t key_count);

#define assert_contains(text, part) assert_non_null(strstr(text, part))
