#include "support.h"

#include "base/json.h"

int main(void)
{
    json_start();
    int failed = run_base_tests() + run_model_tests() + run_trail_tests() + run_params_tests() +
                 run_formula_tests() + run_fold_tests() + run_monitoring_tests() +
                 run_postgres_tests() + run_rule_tests();
#ifdef WITH_KAFKA
    failed += run_debezium_tests();
#endif
#ifdef WITH_MYSQL
    failed += run_mysql_position_tests() + run_mysql_binlog_tests();
#endif
#ifdef WITH_ORACLE
    failed += run_oracle_value_tests() + run_oracle_builder_tests() + run_oracle_store_tests();
    failed += run_oracle_lob_tests();
    failed += run_oracle_table_tests() + run_oracle_ddl_tests() + run_oracle_ddl_corpus_tests();
    failed += run_oracle_assembler_tests() + run_oracle_mining_tests();
    failed += run_oracle_target_tests();
#endif
#if defined(WITH_MYSQL) && defined(WITH_ORACLE)
    failed += run_fuzz_corpus_tests();
#endif
    return failed > 0;
}
