cmocka = dependency('cmocka', required: get_option('unit_tests'))
if cmocka.found() and libpq.found()
  unit_sources = files(
    'main.c', 'support.c', 'test_base.c', 'test_fold.c', 'test_formula.c',
    'test_formula_bench.c', 'test_model.c', 'test_monitoring.c', 'test_params.c',
    'test_postgres.c', 'test_rules.c', 'test_trail.c')
  if rdkafka.found()
    unit_sources += files('test_debezium.c')
  endif
  if libmariadb.found()
    unit_sources += files(
      'test_mysql_binlog.c',
      'test_mysql_positions.c',
    )
  endif
  if odpic.found()
    unit_sources += files(
      'oracle_rows.c',
      'oracle_schema.c',
      'test_oracle_assembler.c',
      'test_oracle_builder.c',
      'test_oracle_ddl.c',
      'test_oracle_ddl_corpus.c',
      'test_oracle_lobs.c',
      'test_oracle_mining.c',
      'test_oracle_store.c',
      'test_oracle_tables.c',
      'test_oracle_target.c',
      'test_oracle_values.c',
    )
    executable('oracle-rows', 'oracle_rows.c', 'oracle_rows_main.c', dependencies: core)
  endif
  if libmariadb.found() and odpic.found()
    fuzz_sources = files('../fuzz/input.c', '../fuzz/languages.c', '../fuzz/mysql.c',
                         '../fuzz/oracle.c', '../fuzz/postgres.c', '../fuzz/trail.c')
    unit_sources += [fuzz_sources, files('test_fuzz_corpus.c')]
    executable('fuzz', '../fuzz/main.c', fuzz_sources, 'support.c', 'oracle_rows.c',
               'oracle_schema.c', 'test_formula_bench.c', link_args: '-fsanitize=fuzzer',
               dependencies: [core, cmocka], build_by_default: false)
  endif
  test('unit', executable('unit-tests', unit_sources,
    c_args: driver_flags + ['-DPROJECT_ROOT="@0@"'.format(meson.project_source_root())],
    dependencies: [core, cmocka]))
endif
