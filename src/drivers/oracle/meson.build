sources += files(
  'connection.c',
  'events.c',
  'faults.c',
  'url.c',
  'watchdog.c',
)

# From the dictionary and from DDL to definitions.
sources += files(
  'ddl.c',
  'ddl_alter.c',
  'ddl_columns.c',
  'ddl_constraints.c',
  'ddl_defaults.c',
  'ddl_draft.c',
  'ddl_index.c',
  'ddl_lexer.c',
  'ddl_physical.c',
  'ddl_rules.c',
  'describe.c',
  'dictionary.c',
  'inventory.c',
  'table.c',
  'table_rules.c',
  'types.c',
)

# From LogMiner's rows to changes.
sources += files(
  'builder.c',
  'lob.c',
  'redo_spill.c',
  'redo_statements.c',
  'redo_store.c',
  'redo_undo.c',
  'row_image.c',
  'spill_file.c',
  'sql_redo.c',
  'sql_scanner.c',
  'value_number.c',
  'value_text.c',
  'value_time.c',
  'values.c',
)

# The source.
sources += files(
  'assembler.c',
  'commit_queue.c',
  'delivery.c',
  'hold.c',
  'horizon.c',
  'logging.c',
  'logs.c',
  'miner.c',
  'news.c',
  'own_tables.c',
  'pace.c',
  'position.c',
  'preflight.c',
  'recording.c',
  'replay.c',
  'replay_source.c',
  'retention.c',
  'select.c',
  'server.c',
  'session.c',
  'snapshot.c',
  'source.c',
  'tracking.c',
)

# The target.
sources += files(
  'binding.c',
  'binding_times.c',
  'target.c',
  'target_alter.c',
  'target_array.c',
  'target_bind.c',
  'target_catalog.c',
  'target_checks.c',
  'target_ddl.c',
  'target_fitting.c',
  'target_own.c',
  'target_repertoire.c',
  'target_rows.c',
  'target_values.c',
  'type_table.c',
)
