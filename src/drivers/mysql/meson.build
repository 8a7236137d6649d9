# The connection.
sources += files(
  'connection.c',
  'faults.c',
  'query.c',
  'url.c',
)

# The log.
sources += files(
  'binlog.c',
  'changes.c',
  'delivery.c',
  'dump.c',
  'event_store.c',
  'events.c',
  'group.c',
  'notes.c',
  'position.c',
  'preflight.c',
  'resume.c',
  'server_log.c',
  'source.c',
  'statements.c',
  'stream.c',
  'unpack.c',
)

# Definitions and values.
sources += files(
  'charsets.c',
  'layout.c',
  'load_values.c',
  'row_image.c',
  'table.c',
  'table_json.c',
  'types.c',
  'value_json.c',
  'value_json_patch.c',
  'value_number.c',
  'value_row.c',
  'value_time.c',
)

# From the catalog and from DDL to definitions.
sources += files(
  'ddl_alter.c',
  'ddl_apply.c',
  'ddl_create.c',
  'ddl_defaults.c',
  'ddl_lexer.c',
  'ddl_rules.c',
  'ddl_session.c',
  'ddl_statements.c',
  'ddl_types.c',
  'describe.c',
  'inventory.c',
  'renames.c',
  'tracking.c',
  'tracking_state.c',
)

# The load.
sources += files(
  'snapshot.c',
  'snapshot_keys.c',
  'snapshot_start.c',
  'snapshot_tables.c',
  'text_match.c',
)

# The target.
sources += files(
  'target.c',
  'target_alter.c',
  'target_bind.c',
  'target_catalog.c',
  'target_checks.c',
  'target_ddl.c',
  'target_declaration.c',
  'target_fitting.c',
  'target_json.c',
  'target_judge.c',
  'target_layout.c',
  'target_own.c',
  'target_queue.c',
  'target_reads.c',
  'target_rows.c',
  'target_types.c',
  'target_values.c',
)
